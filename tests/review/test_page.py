"""What the review page shows and plays, in real browsers."""

import csv
import json
import re

import numpy as np
import pandas as pd
import pytest
from match_days import DAYS, KICK_OFF
from review_page import (
    IN_REACH,
    ROWS,
    build,
    export,
    exported,
    frame_on_show,
    in_reach,
    selected,
    settle,
    texts,
)
from videos import encode, numbered, numbered_video

from pitchspot.events import Events, Labels
from pitchspot.formats import read_labels
from pitchspot.match_clock import MatchClock
from pitchspot.scores import Scores
from pitchspot.video import Recording, VideoReader

NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "\"a\", 'b' & c",
    "../../up",
    "=1+1",
    "__proto__",
    "前半\\1",
    "End",
]
PASSES = [
    (2.0, "play", 0.9, 0.25, 0.75, "white", "complete", 3.0, 0.75, 0.25),
    (6.0, "play", 0.8, 0.5, 0.5, "red", "lost", 7.0, 0.1, 0.5),
]


@pytest.fixture(scope="module")
def folder(video, tmp_path_factory):
    probabilities = np.zeros((500, 3))
    probabilities[200:225, 1] = 1
    scores = Scores("match", ("challenge", "play", "throwin"), 25, probabilities)
    return build(video, ROWS, tmp_path_factory.mktemp("page"), scores=scores)


def place_in_picture(tab, selector):
    """The left, top, right and bottom of an element, as shares of the picture."""
    picture, box = tab.box("#picture"), tab.box(selector)
    across = [(box[side] - picture["x"]) / picture["width"] for side in ("left", "right")]
    down = [(box[side] - picture["y"]) / picture["height"] for side in ("top", "bottom")]
    return np.array([across[0], down[0], across[1], down[1]])


def middle_of(tab, selector):
    return place_in_picture(tab, selector).reshape(2, 2).mean(axis=0).tolist()


def test_picking_plays_the_event_and_marks_its_place(visit, folder):
    tab = visit(folder)
    tab.click("[aria-posinset='4']")
    assert frame_on_show(tab) == 350
    assert tab.js("video.played.start(0) < 13 && video.played.end(video.played.length - 1) > 15")
    assert middle_of(tab, "#ring") == pytest.approx([0.9, 0.1], abs=0.01)
    tab.press("ArrowRight ArrowRight ArrowLeft")
    assert frame_on_show(tab) == 351


def test_keys_faster_than_the_decoder_all_count(visit, folder):
    def burst(keys):
        send = "(key) => document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }))"
        tab.js(f"{keys.split()}.forEach({send})")

    tab = visit(folder)
    assert frame_on_show(tab) == 50
    for frame in (51, 52, 53):
        burst("ArrowRight ArrowRight ArrowLeft")  # ends on the frame that the first seek is still fetching
        assert frame_on_show(tab) == frame
    burst("ArrowDown ArrowDown ArrowDown ArrowUp ArrowUp")  # the replay must not end at a later event's seek
    assert frame_on_show(tab) == 150
    played = tab.js("Array.from(video.played, (_, i) => [video.played.start(i), video.played.end(i)])")
    assert any(start < 5 and end > 7 for start, end in played)


def test_filters_clock_and_timeline(visit, folder):
    tab = visit(folder)
    tab.drawn()
    lanes = tab.screenshot("#lanes")
    height, width = lanes.shape
    in_curve, beside = (lanes[int(0.62 * height), int(time / 20 * width)] for time in (8.5, 12.5))
    assert in_curve < beside - 15

    tab.press("] " * 10)
    assert texts(tab, ".name") == ["play", "play", "throwin"]
    tab.press("h f f")
    assert texts(tab, ".when") == ["0:00", "0:08"]
    tab.click("#lanes", 0.5, 0.6)
    assert tab.text("#event-time") == "0:10.00"
    settle(tab)
    tab.click("[data-action=secondHalf]")
    tab.press("+ Shift+ArrowRight")
    assert tab.text("#match-clock") == "45:01"
    assert tab.js("playhead.style.left") == "60%"


def test_the_ruler_keeps_the_match_clock_at_every_zoom(visit, folder):
    tab = visit(folder)
    tab.press("Shift+H Shift+ArrowRight")
    tab.js("(written = []) && !(CanvasRenderingContext2D.prototype.fillText = (text) => written.push(text))")
    for _ in range(4):
        tab.drawn()
        tab.js("written = []")
        tab.press("+")
        written = tab.wait("written.length && written")
        assert all(re.fullmatch(r"(0:0[01]|45:[01]\d)(\.\d)?", text) for text in written), written
    assert {"45:01.0", "45:01.2"} <= set(written)


def test_the_page_and_the_commands_have_one_match_clock(visit, folder):
    tab, moments = visit(folder), list(range(0, 6700, 97))
    for times, second, end in DAYS.values():
        events = json.dumps([{"time": time, "status": "accepted"} for time in times])
        halves = f"halvesOf({json.dumps([[KICK_OFF], second and [second]])}, {events})"
        assert tab.js(f"{halves}[0]") == [KICK_OFF, end]
        clock = MatchClock(Events.from_rows(("match", time, "play") for time in times), KICK_OFF, second)
        stamped = clock.stamped(
            Events.from_rows(("match", time, "play") for time in moments if time < times[-1])
        )
        readings = tab.js(f"{stamped.table['time'].tolist()}.map((time) => matchClock(time, {halves}) ?? '')")
        assert readings == stamped.table["match_clock"].tolist()


def test_a_drag_along_a_lane_scrubs_even_from_a_pin(visit, folder):
    tab = visit(folder)
    tab.drag("#lanes", 0.5, 0.8, 0.6)
    assert frame_on_show(tab) == pytest.approx(400, abs=2) and selected(tab) == "0:02.00"


def test_what_is_shown_is_what_is_filtered_and_one_frame_has_one_time(visit, video, tmp_path):
    tab = visit(build(video, [(2.99, "play", 0.799), (5, "play", 0.794)], tmp_path))
    tab.press("] " * 16)
    assert (tab.text("#min-score-text"), texts(tab, ".score span")) == ("0.80", ["0.80"])
    assert {selected(tab), tab.text("#event-time"), tab.text("#video-time")} == {"0:03.00"}


def test_a_long_list_holds_only_the_rows_in_sight_and_keeps_the_selected_one_there(visit, video, tmp_path):
    tab = visit(
        build(video, [(index / 100, "play", 0.9 if index % 3 else 0.01) for index in range(1500)], tmp_path)
    )
    tab.js("list.scrollTop = 999 * 68")
    tab.wait("document.querySelector('[aria-posinset=\"1001\"]') !== null")
    assert tab.js("rows.children.length") < 25
    tab.click("[aria-posinset='1001']")
    for change in (lambda: tab.press("]"), tab.reload, lambda: tab.press("[")):
        change()
        tab.drawn()
        assert selected(tab) == "0:10.00" and in_reach(tab, "[aria-selected=true]")


def test_picture_list_and_help_are_in_reach_in_small_windows(visit, video, tmp_path):
    tab = visit(
        build(video, [*PASSES, *((9, name, *PASSES[1][2:]) for name in ("challenge", "shot"))], tmp_path)
    )
    controls = [
        "#picture",
        "#min-score",
        "#class-filter button",
        "#accept",
        "#reject",
        "#open-help",
        "#export",
    ]
    for size in ((683, 680), (500, 800), (360, 640)):
        tab.resize(*size)
        tab.press("ArrowDown")
        assert [one for one in (*controls, "[aria-selected=true]") if not in_reach(tab, one)] == [], size
        assert tab.box("#picture")["width"] > 340 and tab.box("#list")["height"] > 100
        assert tab.js("document.documentElement.scrollHeight") == size[1]
    tab.click("#toggle-timeline")
    assert in_reach(tab, "#lanes") and in_reach(tab, "#picture")


def test_every_control_is_in_view_at_any_width_with_long_names_and_a_match_clock(visit, video, tmp_path):
    clubs = ("Riverside Athletic Reserves", "Wolverhampton Wanderers")
    rows = [
        (2 + 2 * index, name, 0.9, 0.5, 0.5, clubs[index % 2], "complete")
        for index, name in enumerate(("challenge", "play", "shot", "throwin"))
    ]
    truth = Labels(Events.from_rows([("match", 4, "play")]))
    tab = visit(build(video, rows, tmp_path, halves=(0, 1), truth=truth))
    controls = "[...document.querySelectorAll('header button, main button, main input, #match-clock')]"
    in_view = set()
    for width in (390, 480, 600, 768, 860, 861, 960, 1024, 1101, 1280):
        tab.resize(width, 720)
        for _ in range(2 if width <= 860 else 1):  # there the list and the timeline take turns
            shown = f"{controls}.filter((node) => node.offsetParent)"
            assert (
                tab.js(f"{shown}.filter((node) => !({IN_REACH})(node)).map((node) => node.outerHTML)") == []
            )
            in_view |= {
                (width, name) for name in tab.js(f"{shown}.map((node) => node.dataset.action ?? node.id)")
            }
            if width <= 860:
                tab.click("#toggle-timeline")
        needed = ("kickOff", "secondHalf", "nextOutcome", "nameTeam", "zoomAll", "acceptAll", "match-clock")
        assert {(width, name) for name in needed} <= in_view
        assert tab.js(
            "[...rows.querySelectorAll('.name')].every((name) => name.scrollWidth <= name.clientWidth)"
        )
        assert tab.box("#picture")["width"] > 340 and in_reach(tab, "[aria-selected=true]"), width


def test_many_classes_leave_a_usable_picture(visit, video, tmp_path):
    tab = visit(build(video, [(index + 1, f"kind of action {index:02}") for index in range(17)], tmp_path))
    tab.resize(1366, 650)
    assert tab.box("#picture")["height"] > 320
    tab.click("#lanes", 17 / 20, 0.7)
    assert selected(tab) == "0:17.00" and in_reach(tab, "#class-picker [aria-pressed=true]")


def test_a_rejected_row_can_be_read(visit, folder):
    def light(grey):
        return ((grey / 255 + 0.055) / 1.055) ** 2.4 + 0.05

    tab = visit(folder)
    tab.press("r")
    tab.js(
        "document.querySelector('[data-status=rejected] .when').style.fontWeight = 900"
    )  # so that some pixels are all ink
    picture = tab.screenshot("[data-status=rejected] .when")
    assert light(picture.max()) / light(picture.min()) > 4.5


def test_thumbnails_are_cropped_to_the_event(visit, tmp_path):
    pictures = np.zeros((50, 180, 320), np.uint8)
    pictures[30, 110:160, 205:275] = 255
    video = encode(tmp_path / "match.mp4", pictures)
    tab = visit(build(video, [(1.2, "play", 1, 0.75, 0.75)], tmp_path / "page"))
    tab.wait("document.querySelector('.row canvas').width")
    assert tab.screenshot(".row canvas").mean() > 240


def test_a_pass_has_its_team_and_arrow_and_the_ball_is_drawn_where_it_was_seen(visit, video, tmp_path):
    ball = pd.DataFrame(
        {"time": [1.96, 2.12, 2.28, 2.44], "x": [0.2, 0.6, None, 0.7], "y": [0.8, 0.4, None, 0.3]}
    )
    tab = visit(build(video, PASSES, tmp_path, ball=ball))
    assert (texts(tab, ".team"), texts(tab, ".outcome")) == (["white", "red"], ["", "lost"])
    assert tab.text("#ring") == "play · white"
    assert place_in_picture(tab, "#arrow") == pytest.approx([0.28, 0.25, 0.75, 0.72], abs=0.04)
    assert middle_of(tab, "#ball-spot") == pytest.approx([0.3, 0.7], abs=0.01)
    shown = []
    for keys in ("b", "b", "ArrowRight " * 3, "ArrowRight"):
        tab.press(keys)
        shown.append(tab.box("#ball-spot")["width"] > 0)
    assert shown == [False, True, True, False]


def test_names_stay_text_in_the_page_and_its_export(visit, tmp_path):
    video = numbered_video(tmp_path / "=a&b 'c' .mp4", 200)
    rows = {"video_id": "match", "time": range(len(NAMES)), "event": NAMES, "team": NAMES, NAMES[4]: NAMES}
    tab = visit(build(video, Events(rows), tmp_path / "page", notes=NAMES))
    assert tab.text("h1") == "=a&b 'c'"
    tab.resize(1100, 1400)
    assert texts(tab, ".name") == texts(tab, ".team") == NAMES
    assert tab.js("document.images.length") == 0

    tab.press("a " * len(NAMES))
    path = export(tab, tmp_path)
    with path.open(encoding="utf-8-sig") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    labels = read_labels(path)
    assert labels.video_ids == ["=a&b 'c'"]
    assert [labels.events.table[column].tolist() for column in ("event", "team", NAMES[4])] == [NAMES] * 3


@pytest.mark.parametrize(
    ("name", "options", "copied"),
    [
        ("ntsc.mp4", {"fps": "30000/1001", "rotation": 90}, False),
        ("variable.mp4", {"times": [*np.arange(0, 2, 0.08), *np.arange(2, 3, 0.04)]}, False),
        ("fragmented.mp4", {"container": {"movflags": "frag_keyframe+empty_moov"}}, True),
        ("late.mkv", {"times": 3600 + np.arange(50) / 25, "audio": False}, True),
        ("old.avi", {"codec": "mpeg4", "audio": True}, True),
    ],
)
def test_the_browser_shows_the_frame_that_the_reader_means(visit, tmp_path, name, options, copied):
    video = numbered_video(tmp_path / name, 50, **options)
    time = VideoReader(video, fps=None).times[37]
    folder = build(video, [(time, "play")], tmp_path / "page")
    assert frame_on_show(visit(folder)) == 37
    assert bool(list(folder.glob("*.mp4"))) == copied


@pytest.mark.parametrize(("rotate", "second_size"), [(180, (160, 96)), (90, (160, 96)), (180, (320, 192))])
def test_chapters_play_as_one_upright_video(visit, tmp_path, rotate, second_size):
    def chapter(name, first, size):
        return encode(
            tmp_path / name,
            (np.rot90(numbered(first + n, size), rotate // 90) for n in range(30)),
            audio=True,
        )

    recording = Recording((chapter("a.mp4", 0, (160, 96)), chapter("b.mp4", 30, second_size)), rotate)
    tab = visit(build(recording, [(29 / 25, "play")], tmp_path / "page"))
    assert frame_on_show(tab) == 29
    tab.press("ArrowRight")
    assert frame_on_show(tab) == 30


def test_a_moved_video_is_asked_for_and_another_one_gets_a_warning(visit, video, tmp_path):
    (moved := tmp_path / "match.mp4").write_bytes(video.read_bytes())
    folder = build(moved, [], tmp_path / "page")
    moved.unlink()
    tab = visit(folder)
    tab.wait("!document.getElementById('no-video').hidden")
    other = numbered_video(tmp_path / "other.mp4", 50)
    with tab.answering(False):
        tab.choose("#video-file", other)
    assert "other.mp4 is not the file" in tab.profile.questions[0] and in_reach(tab, "#video-file")
    with tab.answering(True):
        tab.choose("#video-file", other)
    tab.wait("notices.textContent.includes('lasts 0:02, but the page was made for one of 0:20')")

    tab.choose("#video-file", video)
    tab.wait("!notices.textContent")
    settle(tab)
    with tab.answering("Shot"):
        tab.press("Shift+ArrowRight e")
    assert exported(tab, tmp_path) == [(1.0, "Shot")]
