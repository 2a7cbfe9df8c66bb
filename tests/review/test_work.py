"""In real browsers: a label changes only when the analyst meant it to, and no work is lost."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from review_page import (
    ROWS,
    build,
    export,
    exported,
    labelled,
    play_to,
    selected,
    settle,
    steady_clock,
    texts,
    verdicts,
)
from videos import encode, number_of, numbered

from pitchspot.events import Events, Labels
from pitchspot.formats import read_events, read_labels
from pitchspot.possession.names import named_teams
from pitchspot.training.loading import load_labelled
from pitchspot.video import Recording, VideoReader

VERSION_1, VERSION_2 = (Path(__file__).with_name(name) for name in ("version1", "version2"))
PLACE = ("time", "event", "x", "y")
TRUTH = Labels(
    Events.from_rows([("match", 2.1, "play"), ("match", 4, "play"), ("match", 6.2, "challenge")]),
    [("match", 0, 15)],
)


@pytest.fixture(scope="module")
def folder(video, tmp_path_factory):
    return build(video, ROWS, tmp_path_factory.mktemp("page"))


def test_review_by_keyboard_reload_and_export(visit, folder, tmp_path):
    tab = visit(folder)
    tab.press("a r . . , 1")  # accept, reject; move the third a frame later and make it a challenge
    tab.press("Shift+ArrowRight ArrowRight ArrowRight e 3")  # add a throwin 27 frames after it
    tab.press("ArrowDown a u")  # a verdict on the fourth, taken back
    tab.reload()
    assert verdicts(tab) == "araauu"
    assert exported(tab, tmp_path, PLACE) == [
        (2.0, "play", 0.25, 0.75),
        (10.04, "challenge", None, None),
        (11.12, "throwin", None, None),
    ]
    assert (tmp_path / "labels.csv").read_text().startswith("video_id,time,event,event_attributes,x,y,")
    moments = [1.7, 2, 4, 6, 8, 10.04, 11.12, 14, 18]
    covered = read_labels(tmp_path / "labels.csv").covers(
        Events.from_rows(("match", time, "play") for time in moments)
    )
    assert [time for time, inside in zip(moments, covered, strict=True) if inside] == [
        1.7,
        2,
        6,
        10.04,
        11.12,
    ]


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_the_export_can_be_trained_on(command, visit, folder, video, tmp_path):
    from pitchspot.families.stack.config import StackConfig
    from pitchspot.families.stack.network import StackNet
    from pitchspot.models.checkpoint import save_model

    tab = visit(folder)
    tab.press("h a r o")
    save_model(StackNet(StackConfig(width=64, height=64)), tmp_path / "b0.safetensors")
    options = ["--videos", video, "--init", "b0.safetensors", "--steps", 1]
    result = command("train", export(tab, tmp_path), *options, "-o", "run")
    assert result.returncode == 0, result.stderr
    assert list((tmp_path / "run").glob("*.safetensors"))


def test_only_reviewed_time_is_labelled(visit, folder, tmp_path):
    tab = visit(folder)
    steady_clock(tab)
    play_to(tab, 2.6)
    tab.press("Control+s")
    assert "Nothing is reviewed" in tab.text("#toast")

    tab.press("ArrowDown")
    settle(tab)
    tab.press("a")
    assert labelled(tab, tmp_path) == pytest.approx([4.5, 7.5], abs=0.15)

    tab.press("u f m")  # from 6 s to 12 s, with the event at 10 s undecided and hidden by the class filter
    play_to(tab, 12)
    tab.press("m a")
    assert labelled(tab, tmp_path) == pytest.approx([4.5, 9.5, 10.5, 12], abs=0.15)


def test_a_click_on_the_picture_plays_it_and_places_only_when_asked(visit, folder, tmp_path):
    tab = visit(folder)
    tab.press("r ArrowUp")
    steady_clock(tab)
    tab.click("#picture", 0.6, 0.4)
    assert not tab.js("video.paused") and verdicts(tab) == "ruuuu"
    tab.press("p Escape")
    tab.click("#picture", 0.6, 0.4)
    tab.press("a")
    assert exported(tab, tmp_path, PLACE) == [(2.0, "play", 0.25, 0.75)]

    tab.press("u p")
    tab.click("#picture", 0.6, 0.4)
    assert verdicts(tab) == "ruuuu" and "still rejected" in tab.text("#toast")
    tab.press("a")
    assert exported(tab, tmp_path, ("x", "y")) == [pytest.approx((0.6, 0.4), abs=0.01)]


def test_a_double_click_is_one_verdict(visit, folder):
    tab = visit(folder)
    tab.click("#accept", count=2)
    tab.click("#reject", count=2)
    assert verdicts(tab) == "aruuu"


def test_a_steady_run_of_clicks_goes_on_giving_verdicts(visit, folder):
    tab = visit(folder)
    for count in range(1, 6):  # as a desktop numbers clicks that are 350 ms apart
        click = f"new MouseEvent('click', {{ detail: {count} }})"
        tab.js(
            f"accept.dispatchEvent(Object.defineProperty({click}, 'timeStamp', {{ value: {350 * count} }}))"
        )
    assert verdicts(tab) == "aaaau"


def test_a_double_click_picks_its_row_though_the_list_shifts(visit, folder):
    tab = visit(folder)
    tab.press("v o")
    tab.click("[aria-posinset='2']", count=2)
    assert selected(tab) == "0:06.00"


def test_a_key_changes_the_event_on_show_or_shows_the_one_that_it_changed(visit, folder, tmp_path):
    tab = visit(folder)
    tab.click("#lanes", 0.7, 0.05)  # on the ruler, above a pin
    tab.press("o")
    assert exported(tab, tmp_path) == [(14, "throwin")]
    tab.click("#lanes", 0.2, 0.05)
    tab.press("o")
    assert tab.text("#video-time") == "0:14.00" and "Changed the throwin at 0:14.00" in tab.text("#toast")


@pytest.mark.parametrize(
    ("keys", "accepted"),
    [("f f", 10), ("] " * 10, 10), ("r ArrowUp v", 10), ("ArrowDown f", 6)],
    ids=["class", "score", "tab", "none later"],
)
def test_a_verdict_falls_on_a_listed_event_that_is_on_show(visit, folder, tmp_path, keys, accepted):
    tab = visit(folder)
    tab.press(f"ArrowDown {keys}")
    assert selected(tab) == tab.text("#video-time") == f"0:{accepted:02}.00"
    tab.press("a")
    assert [time for time, _ in exported(tab, tmp_path)] == [accepted]


def test_with_nothing_listed_no_key_changes_a_label(visit, folder):
    tab = visit(folder)
    tab.press("v v a r 1 c . t x o p Shift+A v v")
    assert verdicts(tab) == "uuuuu" and tab.js("undo.disabled") and not tab.profile.questions


def test_on_the_to_do_tab_a_corrected_or_added_event_stays_until_it_is_left(visit, folder, tmp_path):
    tab = visit(folder)
    tab.press("v . . Shift+ArrowRight e")
    assert selected(tab) == "0:03.08" and verdicts(tab) == "auuuu"
    assert exported(tab, tmp_path) == [(2.08, "play"), (3.08, "play")]


def test_adding_twice_adds_once_and_the_message_lets_the_click_through(visit, folder, tmp_path):
    tab = visit(folder)
    tab.press("Shift+ArrowRight e")
    tab.js("(clearTimeout(toast.timer), (document.getElementById('toast').className = 'shown'))")
    message, picture = tab.box("#toast"), tab.box("#picture")
    height = (message["y"] + 3 - picture["y"]) / picture["height"]
    tab.click("#picture", 0.5, height)
    tab.press("e Alt+3")
    assert verdicts(tab) == "uauuuu"
    ((time, label, *place),) = exported(tab, tmp_path, PLACE)
    assert (time, label) == (3, "play") and place == pytest.approx([0.5, height], abs=0.01)


def test_one_true_event_has_one_row_at_any_threshold(visit, video, tmp_path):
    tab = visit(build(video, ROWS, tmp_path, truth=TRUTH))
    assert texts(tab, ".mark") == ["hit", "miss", "hit", "false alarm", "false alarm", ""]
    tab.press("a " + "] " * 20)  # the accepted hit stays one; the other becomes a miss
    assert list(zip(texts(tab, ".when"), texts(tab, ".mark"), strict=True)) == [
        ("0:02.00", "hit"),
        ("0:04.00", "miss"),
        ("0:06.20", "miss"),
    ]
    tab.press("a a " + "[ " * 20)
    assert (verdicts(tab), texts(tab, ".when")[2]) == ("aaauuu", "0:06.20")
    assert exported(tab, tmp_path) == [(2, "play"), (4, "play"), (6.2, "challenge")]

    build(video, ROWS, tmp_path)  # and without the truth
    tab.reload()
    assert (verdicts(tab), set(texts(tab, ".mark"))) == ("aaauuu", {""})
    assert exported(tab, tmp_path) == [(2, "play"), (4, "play"), (6.2, "challenge")]
    tab.press("u")
    assert tab.text("#toast") == "Undid accepting the challenge at 0:06.20."


def test_a_stretch_labels_only_what_was_played(visit, video, tmp_path):
    tab = visit(build(video, [], tmp_path))
    steady_clock(tab)
    tab.press("m")
    play_to(tab, 1)
    play_to(tab, 2)
    tab.click("#lanes", 0.9, 0.1)
    tab.press("ArrowRight " * 10 + "m")
    assert "0:16 was not played" in tab.text("#toast")
    assert labelled(tab, tmp_path) == pytest.approx([0, 2.1, 17.9, 18.4], abs=0.15)


def test_redo_and_an_open_stretch_survive_a_reload_and_an_export(visit, folder, tmp_path):
    tab = visit(folder)
    tab.press("m a r a u u u")
    tab.reload()
    assert tab.js("mark.ariaPressed") == "true"
    tab.click("#redo")
    tab.press("Shift+U Control+Shift+Z ?")
    assert verdicts(tab) == "arauu"
    assert exported(tab, tmp_path) == [(2, "play"), (10, "play")]  # with the help open
    assert "from 0:02 is still open" in tab.text("#toast") and tab.js("mark.ariaPressed") == "true"


def test_work_outlives_the_list_of_events_that_it_was_done_on(visit, video, tmp_path):
    tab = visit(build(video, [*ROWS, (2.6, "play", 0.3, None, None)], tmp_path))
    steady_clock(tab)
    tab.press("Enter")
    settle(tab)
    tab.press("a ArrowDown 3 ArrowDown r")
    spans, events = labelled(tab, tmp_path), exported(tab, tmp_path, PLACE)
    assert events == [(2, "play", 0.25, 0.75), (6, "throwin", 0.5, 0.5)]

    later = [(time + 0.08, *rest) for time, *rest in ROWS]  # as another model would time them
    for rows, listed in (
        ([row for row in ROWS if row[2] >= 0.75], "auar"),
        ([*ROWS, (16, "play", 0.1, None, None)], "auaruuu"),
        (later, "auaruu"),
        (read_events(tmp_path / "labels.csv"), "auar"),
    ):
        build(video, rows, tmp_path)
        tab.reload()
        assert verdicts(tab) == listed
        assert exported(tab, tmp_path, PLACE) == events
        assert labelled(tab, tmp_path)[:4] == spans[:4]  # the undecided event at 2.6 s is still no background


def test_two_tabs_keep_each_other_s_work(visit, folder):
    first = visit(folder)
    second = visit(folder)
    first.front()
    first.press("a")
    second.front()
    second.wait("document.querySelector('[data-status=accepted]') !== null")
    second.press("ArrowDown r")
    first.wait("document.querySelector('[data-status=rejected]') !== null")
    assert verdicts(first) == "aruuu"


def test_a_browser_that_cannot_save_says_so_and_a_copy_brings_the_work_back(visit, folder, tmp_path):
    tab = visit(folder)
    tab.js("(kept = Storage.prototype.setItem) && !(Storage.prototype.setItem = () => { throw 'full' })")
    tab.press("a r ?")
    assert "not saving" in tab.text("#notices")
    copy = tab.download(lambda: tab.click("[data-action=saveWork]"), tmp_path / "copy.json")
    tab.js("!(Storage.prototype.setItem = kept)")
    with tab.answering(True):
        tab.click("[data-action=startOver]")
    assert (verdicts(tab), tab.text("#notices")) == ("uuuuu", "")

    (other := tmp_path / "other.json").write_text("[]")
    tab.choose("#work-file", other)
    tab.wait("document.getElementById('toast').textContent.includes('not a copy')")
    tab.choose("#work-file", copy)
    tab.wait("!undo.disabled")
    tab.reload()
    assert verdicts(tab) == "aruuu"


def test_one_key_corrects_a_team_and_every_column_reaches_the_export(visit, video, tmp_path):
    (source := tmp_path / "events.csv").write_text(
        "video_id,time,event,score,team,outcome,end_time,end_x,end_y,Player,event_attributes\n"
        'match,2,play,0.9,white,complete,3,0.5,0.25,"Müller, T",long\n'
        "match,6,play,0.9,red,lost,7,0.1,0.1,,\n"
        "match,9,Corner,0.9,,,,,,-7,\n",
        encoding="utf-8",
    )
    tab = visit(build(video, read_events(source), tmp_path))
    tab.press("h x o ArrowDown")
    with tab.answering("challenge"):
        tab.press("Shift+C")
    tab.press("ArrowDown x x Shift+H")
    columns = ("event", "team", "outcome", "end_time", "end_x", "end_y", "Player", "event_attributes", "half")
    assert exported(tab, tmp_path, columns) == [
        ("play", "red", "lost", 3, 0.5, 0.25, "Müller, T", "long", "1"),
        ("challenge", "red", "", None, None, None, "", "", "1"),
        ("Corner", "white", "", None, None, None, "-7", "", "2"),
    ]


def placed_passes(**more):
    rows = [
        ("match", 2, "play", 0.9, 0.25, 0.75, "Rovers", "lost", 3, 0.5, 0.25, 30.5, 20, 50, 40.25),
        ("match", 6, "play", 0.9, 0.25, 0.75, "white", "complete", 7, 0.5, 0.25, 60, 10, 70, 5),
        ("match", 9, "challenge", 0.9, 0.5, 0.5, "Rovers", "", None, None, None, 80, 30, None, None),
    ]
    return Events(Events.from_rows(rows).table.assign(kit=["red", "", "red"], **more))


def test_what_a_slip_of_a_key_hides_comes_back_with_its_correction(visit, video, tmp_path):
    tab = visit(build(video, placed_passes(), tmp_path))
    columns = [name for name in placed_passes().table if name != "score"]
    tab.press("a ArrowUp")
    settle(tab)
    before = exported(tab, tmp_path, columns)
    assert before == [tuple(placed_passes().table.loc[0, columns])]
    away, back = "Shift+ArrowRight Shift+ArrowRight t", "Shift+ArrowLeft Shift+ArrowLeft t"
    for slip, correction in (("1", "2"), ("o", "o"), ("x", "x"), (away, back)):
        tab.press(slip)
        assert exported(tab, tmp_path, columns[:-1]) != [before[0][:-1]]
        tab.reload()
        tab.press(correction)
        assert exported(tab, tmp_path, columns) == before


def test_a_moved_event_keeps_no_stale_place(visit, video, tmp_path):
    tab = visit(build(video, placed_passes(), tmp_path))
    tab.press(". . ArrowDown p")
    tab.click("#picture", 0.6, 0.4)
    tab.press("ArrowDown")
    settle(tab)
    tab.press("Shift+ArrowRight t")
    assert exported(tab, tmp_path, ("time", "x", "pitch_x", "pitch_y", "end_pitch_x")) == [
        (2.08, 0.25, 30.5, 20, 50),
        (6, pytest.approx(0.6, abs=0.01), None, None, 70),
        (10, None, None, None, None),
    ]


def test_a_renamed_team_takes_all_its_events_and_its_kit_along(visit, video, tmp_path):
    tab = visit(build(video, placed_passes(), tmp_path))
    tab.press("x ArrowDown")
    with tab.answering("United"):
        tab.click("#name-team")
    tab.press("x ArrowDown a")
    teams = [("United", "white"), ("Rovers", "red"), ("Rovers", "red")]
    assert (
        tab.text("#team-picker") == "RoversUnitedNo team"
        and exported(tab, tmp_path, ("team", "kit")) == teams
    )

    build(video, named_teams(placed_passes(), "City=white"), tmp_path)  # the work still says white
    tab.reload()
    assert (
        tab.text("#team-picker") == "UnitedRoversNo team"
        and exported(tab, tmp_path, ("team", "kit")) == teams
    )


def test_the_report_is_told_of_every_event_without_a_verdict(command, visit, video, events, tmp_path):
    def standing():
        assert command("report", video, export(tab, tmp_path), "-o", "report.html").returncode == 0
        return (
            BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
            .select_one("#standing")
            .text
        )

    assert command("review", video, events, "-o", ".", "--min-score", 0.75).returncode == 0
    tab = visit(tmp_path)
    tab.press("a a")
    assert tab.text("#progress-text").startswith("2 of 3 reviewed")
    assert "Partly reviewed. 1 event was left undecided" in standing()

    assert command("review", video, events, "-o", ".").returncode == 0
    tab.reload()
    tab.press("] " * 15)
    assert tab.text("#progress-text").startswith("2 of 5 reviewed")
    assert "3 events were left undecided" in standing() and "3 undecided" in tab.text("#toast")
    tab.press("[ " * 15 + "n r r r")
    assert standing().strip().startswith("Reviewed.")


def test_a_copy_of_the_work_is_downloaded_unasked(visit, folder, tmp_path):
    def log_after(keys):
        return json.loads(tab.download(lambda: tab.press(keys), tmp_path / "copy.json").read_text())["work"][
            "log"
        ]

    tab = visit(folder)
    press = "document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'o', bubbles: true }))"
    tab.js(f"[...Array(99)].forEach(() => {press})")
    assert len(log_after("o")) == 100
    tab.press("o")
    tab.js("(later = Date.now() + 16 * 60000) && !(Date.now = () => later)")
    assert len(log_after("r")) == 102


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_labels_of_turned_chapters_train_on_the_picture_that_was_labelled(visit, tmp_path):
    chapters = [
        encode(tmp_path / name, (np.rot90(numbered(first + n)) for n in range(30)))
        for name, first in (("match.mp4", 0), ("match b.mp4", 30))
    ]
    tab = visit(build(Recording(tuple(chapters), 90), [(1.6, "play", 0.9, 0.25, 0.75)], tmp_path / "page"))
    tab.press("a")
    labels, (copy,) = export(tab, tmp_path), (tmp_path / "page").glob("*.mp4")
    for videos in (None, chapters[0], copy.rename(copy.with_name("match.mp4"))):
        (labelled_video,) = load_labelled(labels, videos).videos
        assert number_of(VideoReader(labelled_video.path).read([40])[0]) == 40
        assert labelled_video.positions.tolist() == [[0.25, 0.75]]


def test_teams_can_be_tagged_from_nothing(visit, folder, tmp_path):
    tab = visit(folder)
    for name in ("Us", "Them"):
        with tab.answering(name):
            tab.press("x")
    tab.press("ArrowDown x")
    assert exported(tab, tmp_path, ["team"]) == [("Them",), ("Us",)]


def test_all_above_a_score_are_accepted_in_one_step_and_the_export_says_so(visit, folder, tmp_path):
    tab = visit(folder)
    tab.press("r " + "] " * 14)
    with tab.answering(False):
        tab.press("Shift+A")
    assert (
        verdicts(tab) == "ruu"
        and "2 undecided events in the list, with scores of 0.70" in tab.profile.questions[0]
    )
    with tab.answering(True):
        tab.click("#accept-all")
    tab.press("a")  # this one has now been seen
    assert exported(tab, tmp_path, ("time", "accepted")) == [(10, ""), (14, "by score")]
    tab.press("u u " + "[ " * 14)
    assert verdicts(tab) == "ruuuu"


@pytest.mark.parametrize("replaced", [False, True], ids=["same events", "other events over the old page"])
def test_work_saved_by_version_1_opens_whole(visit, tmp_path, replaced):
    """Version 1, with --truth, wrote the data in `page.html`, kept `storage.json`, exported `labels.csv`."""
    events = read_events(VERSION_1 / "events.csv")
    if replaced:
        shutil.copy(VERSION_1 / "page.html", tmp_path / "index.html")
    for _ in range(2):  # the second run must hand on what the first found
        build(VERSION_1 / "match.mp4", events.above(0.75 if replaced else 0), tmp_path)
    tab = visit(tmp_path)
    storage = json.loads((VERSION_1 / "storage.json").read_text())
    tab.js(f"(localStorage.clear(), Object.assign(localStorage, {json.dumps(storage)}), 0)")
    tab.reload()

    before = read_labels(VERSION_1 / "labels.csv")
    for _ in range(2):
        after = read_labels(export(tab, tmp_path))
        assert after.events.table[list(PLACE)].equals(before.events.table[list(PLACE)])
        assert after.spans("match").tolist() == before.spans("match").tolist()
        assert (selected(tab), tab.text("#min-score-text")) == ("0:09", "0.05")
        tab.reload()
    tab.press("u u")
    tab.reload()  # what was taken back is not taken from the old copy again
    assert len(exported(tab, tmp_path)) == len(before.events) - 1


@pytest.mark.parametrize("kept_in", ["storage.json", "copy.json"])
def test_work_saved_by_version_2_opens_whole(visit, tmp_path, kept_in):
    """Version 2 showed `events.csv`, kept `storage.json`, saved `copy.json` and exported `labels.csv`."""
    tab = visit(build(VERSION_1 / "match.mp4", read_events(VERSION_2 / "events.csv"), tmp_path))
    if kept_in == "copy.json":
        tab.choose("#work-file", VERSION_2 / kept_in)
        tab.wait("!undo.disabled")
    else:
        tab.js(f"(Object.assign(localStorage, {(VERSION_2 / kept_in).read_text()}), 0)")
    tab.reload()
    before, after = read_labels(VERSION_2 / "labels.csv"), read_labels(export(tab, tmp_path))
    columns = before.events.table.columns.drop("source")
    assert after.events.table[columns].equals(before.events.table[columns])
    assert after.spans("match").tolist() == before.spans("match").tolist()
    tab.press("Shift+U")
    assert verdicts(tab) == "aaaruaa"
