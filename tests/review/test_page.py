"""The review page, in a real browser."""

import csv
import io

import cv2
import numpy as np
import pytest
from videos import encode, number_of, numbered_video

from pitchspot.events import Events
from pitchspot.formats import read_labels, write_events
from pitchspot.review.page import page_data, write_page
from pitchspot.review.playable import playable_video
from pitchspot.scores import Scores
from pitchspot.video import VideoReader

NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "\"a\", 'b' & c",
    "../../up",
    "=1+1",
    "__proto__",
    "前半\\1",
]


@pytest.fixture(scope="module")
def folder(cli, video, events, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    probabilities = np.zeros((500, 3))
    probabilities[200:225, 1] = 1
    Scores("match", ("challenge", "play", "throwin"), 25, probabilities).save_in(folder / "scores")
    result = cli("review", video, events, "-o", folder / "page", "--scores", folder / "scores")
    assert (result.returncode, result.stderr) == (0, "")
    assert [path.name for path in (folder / "page").iterdir()] == ["index.html"]
    return folder / "page"


def build(video, rows, folder):
    reader = VideoReader(video, fps=None)
    data = page_data(reader, Events.from_rows((video.stem, *row) for row in rows))
    write_page(data, playable_video(reader, folder), folder / "index.html")
    return folder


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def settle(page):
    """Wait for a replay to end and its frame to show."""
    still = "video.paused && !video.seeking && video.readyState >= 2"
    page.wait_for_function(still)
    while not page.evaluate(f"new Promise((done) => setTimeout(() => done({still}), 20))"):
        page.wait_for_function(still)  # that was only the gap between two seeks


def screenshot(page, selector):
    return cv2.imdecode(np.frombuffer(page.locator(selector).screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)


def frame_on_show(page):
    settle(page)
    return number_of(screenshot(page, "#video"))


def export(page, path):
    with page.expect_download() as download:
        press(page, "Control+s")
    download.value.save_as(path)
    return path


def texts(page, selector):
    """From the list's rows, top to bottom."""
    return page.evaluate(
        """(selector) => [...document.querySelectorAll(".row")]
            .sort((a, b) => a.ariaPosInSet - b.ariaPosInSet)
            .map((row) => row.querySelector(selector)).map((part) => part.ariaLabel ?? part.textContent)""",
        selector,
    )


def test_review_by_keyboard_reload_export_and_train(cli, visit, folder, video, tmp_path):
    from pitchspot.families.stack.config import StackConfig
    from pitchspot.families.stack.network import StackNet
    from pitchspot.models.checkpoint import save_model

    page = visit(folder)
    press(page, "Enter")
    settle(page)
    press(page, "a r . . , 1")  # accept, reject; move the third a frame later and make it a challenge
    press(page, "Shift+ArrowRight ArrowRight ArrowRight e 3")  # add a throwin 27 frames after it
    press(page, "ArrowDown a u")  # a verdict on the fourth, taken back
    page.reload()
    assert texts(page, ".status") == [
        "accepted",
        "rejected",
        "accepted",
        "accepted",
        "undecided",
        "undecided",
    ]

    path = export(page, tmp_path / "match.labels.csv")
    labels = read_labels(path)
    table = labels.events.table.fillna(-1)
    assert table[["video_id", "time", "event", "x", "y"]].values.tolist() == [
        ["match", 2.0, "play", 0.25, 0.75],
        ["match", 10.04, "challenge", -1, -1],
        ["match", 11.12, "throwin", -1, -1],
    ]
    moments = {
        1.7: True,
        2: True,
        4: False,
        6: True,
        8: False,
        10.04: True,
        11.12: True,
        14: False,
        18: False,
    }
    covered = labels.covers(Events.from_rows(("match", time, "play") for time in moments))
    assert dict(zip(moments, covered.tolist(), strict=True)) == moments

    save_model(StackNet(StackConfig(width=64, height=64)), tmp_path / "b0.safetensors")
    options = ["--videos", video, "--init", tmp_path / "b0.safetensors", "--steps", 1]
    result = cli("train", path, *options, "-o", tmp_path / "run")
    assert result.returncode == 0, result.stderr
    assert list((tmp_path / "run").glob("*.safetensors"))


def test_only_reviewed_time_is_labelled(visit, folder, tmp_path):
    page = visit(folder)
    press(page, "Space")
    page.wait_for_function("video.currentTime > 2.6")
    press(page, "Space Control+s")
    assert "Nothing is reviewed" in page.inner_text("#toast")

    press(page, "ArrowDown")
    settle(page)
    press(page, "a")
    (watched,) = read_labels(export(page, tmp_path / "watched.csv")).spans("match")
    assert 4.5 <= watched[0] < 5.7 and 6.3 < watched[1] <= 7.5

    # From 6 s to 12 s, with the event at 10 s undecided and hidden by the class filter.
    press(page, "u u f , . m" + " Shift+ArrowRight" * 6 + " m")
    spans = read_labels(export(page, tmp_path / "marked.csv")).spans("match")
    assert spans.ravel()[1:].tolist() == [9.5, 10.5, 12.0]


def test_picking_plays_the_event_and_marks_its_place(visit, folder):
    page = visit(folder)
    page.locator(".row", has_text="throwin").click()
    page.wait_for_function("!video.paused")
    assert frame_on_show(page) == 350
    picture, ring = page.locator("#picture").bounding_box(), page.locator("#ring").bounding_box()
    assert (ring["x"] + ring["width"] / 2 - picture["x"]) / picture["width"] == pytest.approx(0.9, abs=0.01)
    assert (ring["y"] + ring["height"] / 2 - picture["y"]) / picture["height"] == pytest.approx(0.1, abs=0.01)
    press(page, "ArrowRight ArrowRight ArrowLeft")
    assert frame_on_show(page) == 351


def test_keys_faster_than_the_decoder_all_count(visit, folder):
    def burst(keys):
        send = "(key) => document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }))"
        page.evaluate(f"(keys) => keys.forEach({send})", keys.split())

    page = visit(folder)
    assert frame_on_show(page) == 50
    for frame in (51, 52, 53):
        burst("ArrowRight ArrowRight ArrowLeft")  # ends on the frame that the first seek is still fetching
        assert frame_on_show(page) == frame
    burst("ArrowDown ArrowDown ArrowDown ArrowUp ArrowUp")  # the replay must not end at a later event's seek
    page.wait_for_function("!video.paused && video.currentTime > 5 && video.currentTime < 7.5")
    assert frame_on_show(page) == 150


def test_filters_clock_and_timeline(visit, folder):
    page = visit(folder)
    lanes = screenshot(page, "#lanes")
    height, width = lanes.shape
    in_curve, beside = (lanes[int(0.62 * height), int(time / 20 * width)] for time in (8.5, 12.5))
    assert in_curve < beside - 15

    press(page, "] " * 10)
    assert texts(page, ".name") == ["play", "play", "throwin"]
    press(page, "f f h")
    assert texts(page, ".when") == ["0:00", "0:08"]
    page.locator("#lanes").click(position={"x": width / 2, "y": 0.6 * height})
    assert page.inner_text("#event-time") == "0:10.00"
    settle(page)
    press(page, "Shift+H + Shift+ArrowRight")
    assert page.inner_text("#match-clock") == "45:01"
    assert page.evaluate("playhead.style.left") == "60%"
    assert page.evaluate("matchClock(2775, [5, null])") == "45+1:10"


def test_two_tabs_keep_each_other_s_work(visit, folder):
    first, second = visit(folder), visit(folder)
    press(first, "a")
    second.wait_for_selector("[data-status=accepted]")
    press(second, "ArrowDown r")
    first.wait_for_selector("[data-status=rejected]")
    assert texts(first, ".status")[:2] == ["accepted", "rejected"]


def test_thumbnails_are_cropped_to_the_event(visit, tmp_path):
    pictures = np.zeros((50, 180, 320), np.uint8)
    pictures[30, 110:160, 205:275] = 255
    video = encode(tmp_path / "match.mp4", pictures)
    page = visit(build(video, [(1.2, "play", 1, 0.75, 0.75)], tmp_path / "page"))
    page.wait_for_function("document.querySelector('.row canvas').width")
    assert screenshot(page, ".row canvas").mean() > 240


def test_truth_marks_hits_misses_and_false_alarms(cli, visit, video, events, tmp_path):
    rows = ["0,start", "2.1,play", "4,play", "6.2,challenge", "15,end"]
    (truth := tmp_path / "truth.csv").write_text(
        "video_id,time,event\n" + "".join(f"match,{r}\n" for r in rows)
    )
    assert cli("review", video, events, "--truth", truth, "-o", tmp_path).returncode == 0
    page = visit(tmp_path)
    assert texts(page, ".outcome") == ["hit", "miss", "hit", "false alarm", "false alarm", ""]
    press(page, "] " * 10 + "v v v")
    assert texts(page, ".when") == ["0:04.00", "0:06.20"]


def test_names_stay_text_in_the_page_and_its_export(visit, tmp_path):
    video = numbered_video(tmp_path / "=a&b 'c'.mp4", 200)
    page = visit(build(video, [(time, name) for time, name in enumerate(NAMES)], tmp_path / "page"))
    assert page.inner_text("h1") == video.stem
    assert texts(page, ".name") == NAMES
    assert page.locator("img").count() == 0

    press(page, "a " * len(NAMES))
    path = export(page, tmp_path / "labels.csv")
    cells = [cell for row in csv.reader(io.StringIO(path.read_text(encoding="utf-8"))) for cell in row]
    assert not any(cell.startswith("=") for cell in cells)
    labels = read_labels(path)
    assert (labels.video_ids, labels.events.table["event"].tolist()) == ([video.stem], NAMES)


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


def test_a_long_list_holds_only_the_rows_in_sight(visit, video, tmp_path):
    page = visit(build(video, [(index / 100, "play") for index in range(2000)], tmp_path))
    page.evaluate("list.scrollTop = list.scrollHeight")
    page.wait_for_selector("[aria-posinset='2000']")
    assert page.locator(".row").count() < 25


def test_labelling_from_nothing_and_finding_a_moved_video(cli, visit, video, tmp_path):
    write_events(Events(), tmp_path / "none.csv")
    (moved := tmp_path / "match.mp4").write_bytes(video.read_bytes())
    assert cli("review", moved, "none.csv", cwd=tmp_path).returncode == 0
    moved.unlink()
    page = visit(tmp_path / "match-review")
    page.wait_for_selector("#no-video")
    page.set_input_files("#video-file", video)
    settle(page)
    page.on("dialog", lambda dialog: dialog.accept("Shot"))
    press(page, "Shift+ArrowRight e")
    picture = page.locator("#picture").bounding_box()
    page.mouse.click(picture["x"] + 0.3 * picture["width"], picture["y"] + 0.6 * picture["height"])
    (row,) = read_labels(export(page, tmp_path / "labels.csv")).events.table.itertuples()
    assert (row.time, row.event) == (1.0, "Shot")
    assert (row.x, row.y) == pytest.approx((0.3, 0.6), abs=0.01)
