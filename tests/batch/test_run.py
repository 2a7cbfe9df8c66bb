"""A run over many videos, on real files, with a stand-in for the models."""

import errno
import logging
import math
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from metronome import Metronome, failing, make_videos, times
from videos import damage

from pitchspot.batch import progress
from pitchspot.coverage import NOTE, warn_if_unfinished, work_folder
from pitchspot.errors import PitchspotError
from pitchspot.files import atomic
from pitchspot.formats import read_events, write_events
from pitchspot.postprocess.events import events_of
from pitchspot.scores import Scores
from pitchspot.spans import Span
from pitchspot.video import find_videos

EVERY_PLAY = list(range(2, 100, 4))  # in 100 s
NEAR_EVERY_PLAY = pytest.approx(EVERY_PLAY, abs=0.05)  # a change of effort can fall on a peak's side


@pytest.fixture
def videos(tmp_path):
    return make_videos(tmp_path / "in", "abc", 8)


@pytest.fixture(scope="module")
def long_videos(tmp_path_factory):
    return make_videos(tmp_path_factory.mktemp("long"), "abc", 100)


@pytest.fixture
def match(long_videos):
    return {"a": long_videos["a"]}


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out" / "events.csv"


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, "pitchspot")
    return caplog


def scores_of(outcome):
    return set(outcome.events.table["score"].round(2))


def test_a_clean_run_leaves_only_its_output(videos, output, said):
    outcome = Metronome().run(videos, output)
    assert (outcome.problems, list(outcome.found), outcome.unfinished) == ([], ["a", "b", "c"], False)
    assert [times(read_events(output), name) for name in "abc"] == [[2, 6]] * 3
    assert os.listdir(output.parent) == ["events.csv"]
    assert said.messages == []


def test_each_bad_video_gets_one_line_and_the_rest_are_written(videos, output, tmp_path, said):
    (tmp_path / "empty.mp4").touch()
    bad = find_videos([tmp_path / "empty.mp4", tmp_path / "missing.mp4"])
    outcome = failing(("b", 0), RuntimeError("the device fell over\nwith a long story")).run(
        bad | videos, output
    )
    assert said.messages == outcome.problems
    assert all(name in line for name, line in zip(["empty", "missing", "b.mp4"], said.messages, strict=True))
    assert said.messages[2].endswith("RuntimeError: the device fell over")
    assert read_events(output).video_ids == ["a", "c"]


def test_damage_is_reported_with_its_span_also_after_a_resume(videos, output):
    damage(videos["a"], keyframe=1)
    with pytest.raises(KeyboardInterrupt):
        failing(("b", 0), KeyboardInterrupt).run(videos, output)
    outcome = Metronome().run(videos, output)
    assert outcome.problems == [f"{videos['a']}: damaged; lost 0:02.00 to 0:04.00"]
    assert times(outcome.events, "a") == [6]
    assert not warn_if_unfinished(output)  # running again could not do better


def test_the_output_is_valid_and_marked_from_the_start(videos, output):
    found = []
    Metronome(lambda *_: found.append((len(read_events(output)), warn_if_unfinished(output)))).run(
        videos, output
    )
    assert (found[0], found[10]) == ((0, True), (2, True))


def test_an_output_that_cannot_be_written_is_refused_before_the_work(videos):
    spotter = Metronome()
    with pytest.raises(PitchspotError, match="cannot write"):
        spotter.run(videos, videos["a"] / "events.csv")
    assert not spotter.scored


def test_a_second_run_with_the_same_output_is_refused(videos, output):
    refusals = []

    def intrude(name, second):
        if (name, second) == ("b", 3):
            with pytest.raises(PitchspotError, match="another run is writing it") as refusal:
                Metronome().run(videos, output)
            refusals.append(refusal)

    outcome = Metronome(intrude).run(videos, output)
    assert (len(refusals), outcome.problems, len(outcome.found)) == (1, [], 3)
    assert os.listdir(output.parent) == ["events.csv"]


def test_a_full_disk_leaves_the_last_good_file_and_the_means_to_resume(videos, output):
    def write(events, path, video_ids):
        if len(events) <= 2:
            return write_events(events, path)
        with atomic(path) as scratch:
            scratch.write_text("video_id,ti")
            raise OSError(errno.ENOSPC, "No space left on device")

    outcome = Metronome().run(videos, output, write=write)
    assert [("No space left" in problem) for problem in outcome.problems] == [True]
    assert read_events(output).video_ids == ["a"]
    again = Metronome()
    assert not again.run(videos, output).problems and read_events(output).video_ids == ["a", "b", "c"]
    assert not again.scored


def test_scores_that_cannot_be_saved_are_not_thrown_away(videos, output, tmp_path):
    (tmp_path / "scores").touch()
    assert Metronome().run(videos, output, save_scores=tmp_path / "scores").unfinished
    (tmp_path / "scores").unlink()
    again = Metronome()
    assert not again.run(videos, output, save_scores=tmp_path / "scores").problems
    assert not again.scored
    assert times(events_of(Scores.load(tmp_path / "scores" / "c.npz")), "c") == [2, 6]


class TestNothingIsLost:
    def test_a_run_that_does_not_finish_leaves_a_finished_output_and_its_scores(self, long_videos, output):
        scores = output.with_name("scores")
        Metronome().run(long_videos, output, save_scores=scores)
        files = {path: path.read_bytes() for path in (output, scores / "b.npz")}
        for second in (40, 70):
            with pytest.raises(KeyboardInterrupt):
                failing(("b", second), KeyboardInterrupt).run(long_videos, output, min_score=0.85)
        outcome = Metronome().run(long_videos, output, 2, save_scores=scores)
        assert sum("still holds an earlier run's finished result" in line for line in outcome.problems) == 2
        assert {path: path.read_bytes() for path in files} == files
        assert not warn_if_unfinished(output)

        again = Metronome()
        assert not again.run(long_videos, output, min_score=0.85).problems
        assert (len(read_events(output)), again.seconds("a")) == (0, 0)

    def test_nor_does_one_that_can_no_longer_read_a_video_of_that_output(self, videos, output):
        Metronome().run(videos, output)
        videos["b"].write_bytes(b"")
        assert "still holds an earlier" in Metronome().run(videos, output).problems[-1]
        assert read_events(output).video_ids == ["a", "b", "c"]

    @pytest.mark.parametrize("span", [Span(2700, math.inf), Span(0, 10), Span(0, 80)], ids=str)
    def test_a_failed_run_or_a_look_at_a_stretch_keeps_the_saved_work(self, match, output, span):
        with pytest.raises(KeyboardInterrupt):
            failing(("a", 70), KeyboardInterrupt).run(match, output)
        partial = output.read_bytes()
        if Metronome().run(match, output, span=span).problems:
            assert output.read_bytes() == partial and warn_if_unfinished(output)
        again = Metronome()
        assert times(again.run(match, output).events, "a") == EVERY_PLAY
        assert again.seconds() <= 30 and os.listdir(output.parent) == ["events.csv"]

    def test_a_look_at_a_stretch_clears_up_after_itself(self, match, output):
        Metronome().run(match, output, span=Span(0, 10))
        assert os.listdir(output.parent) == ["events.csv"]

    def test_a_finished_run_keeps_the_work_of_other_videos(self, videos, output):
        with pytest.raises(KeyboardInterrupt):
            failing(("c", 0), KeyboardInterrupt).run(videos, output)
        Metronome().run({"c": videos["c"]}, output)
        again = Metronome()
        again.run(videos, output)
        assert again.seconds("a") == again.seconds("b") == 0

    def test_a_junk_file_does_not_leave_a_season_unfinished(self, videos, output, tmp_path):
        (tmp_path / "junk.mp4").write_text("not a video")
        for seconds in (24, 0):
            outcome = (spotter := Metronome()).run(videos | find_videos(tmp_path / "junk.mp4"), output)
            assert (len(outcome.problems), outcome.unfinished, spotter.seconds()) == (1, False, seconds)
            assert not warn_if_unfinished(output)


class TestOneLongVideo:
    @pytest.mark.parametrize("second", [1, 47, 99])
    @pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError("no room")], ids=["ctrl-c", "error"])
    def test_what_was_scored_is_written_marked_and_not_scored_again(self, match, output, second, error):
        first, again = failing(("a", second), error), Metronome()
        if error is KeyboardInterrupt:
            with pytest.raises(KeyboardInterrupt):
                first.run(match, output)
        else:
            (problem,) = first.run(match, output).problems
            assert problem.startswith(
                f"{match['a']}: MemoryError: no room; not scored: {second // 60}:{second % 60:02}.00 to "
            )
        assert warn_if_unfinished(output)
        assert (
            {play for play in EVERY_PLAY if play < second}
            <= set(times(read_events(output), "a"))
            <= {*EVERY_PLAY}
        )
        assert times(again.run(match, output).events, "a") == EVERY_PLAY
        assert first.seconds() + again.seconds() == 100
        assert not work_folder(output).exists()

    def test_a_fault_at_one_spot_costs_half_a_minute(self, match, output):
        (problem,) = failing(("a", 20), OSError("bad sector")).run(match, output).problems
        assert problem.endswith("not scored: 0:20.00 to 0:50.00")

    @pytest.mark.parametrize("workers", [1, 3])
    def test_a_kill_at_any_moment_costs_less_than_a_minute(self, match, output, tmp_path, workers):
        """The saved work is copied as a kill would leave it."""
        copies, lock = {}, threading.Lock()

        def copy(name, second):
            with lock:
                if int(second) % 20 == 19:
                    copies[spotter.seconds()] = folder = tmp_path / f"killed-{second}"
                    shutil.copytree(output.parent, folder, ignore=shutil.ignore_patterns("*.part.*"))

        spotter = Metronome(copy)
        spotter.workers = workers
        spotter.run(match, output)
        assert len(copies) >= 4
        for done_s, folder in copies.items():
            assert warn_if_unfinished(folder / output.name)
            again = Metronome()
            assert times(again.run(match, folder / output.name).events, "a") == EVERY_PLAY
            assert done_s + again.seconds() - 100 < 40

    def test_without_an_output_the_work_waits_in_the_cache(self, match):
        with pytest.raises(KeyboardInterrupt):
            failing(("a", 70), KeyboardInterrupt).run(match)
        again = Metronome()
        assert times(again.run(match).events, "a") == EVERY_PLAY
        assert again.seconds() == 30
        assert not list(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.npz"))

    def test_workers_share_it(self, match, output):
        together, met = threading.Barrier(2, timeout=60), set()

        def meet(name, second):
            if len(met) < 2:
                met.add(second)
                together.wait()

        spotter = Metronome(meet)
        spotter.workers = 2
        assert times(spotter.run(match, output).events, "a") == EVERY_PLAY
        assert met == {0, 50}


class TestEdges:
    @pytest.mark.parametrize("cut", [5.7, 6.0, 6.3])
    def test_a_cut_neither_makes_nor_loses_an_event(self, videos, cut):
        one = {"a": videos["a"]}
        halves = [Metronome().run(one, span=span, min_score=0.01) for span in (Span(0, cut), Span(cut, 99))]
        assert [time for half in halves for time in times(half.events, "a")] == [2, 6]

    def test_nor_does_the_edge_of_a_failure_or_of_saved_scores(self, videos, tmp_path):
        one = {"a": videos["a"]}
        assert times(failing(("a", 6), MemoryError()).run(one, min_score=0.01).events, "a") == [2]
        Metronome().run(one, span=Span(2.3, 5.9), save_scores=tmp_path / "scores")
        assert not len(events_of(Scores.load(tmp_path / "scores" / "a.npz")))

    def test_a_start_past_the_end_is_reported(self, videos, output):
        outcome = Metronome().run({"a": videos["a"]}, output, span=Span(60, 70))
        assert outcome.problems == [f"{videos['a']}: no frames from 1:00.00 on"]


class TestResume:
    @pytest.fixture(autouse=True)
    def interrupted(self, videos, output):
        with pytest.raises(KeyboardInterrupt):
            failing(("c", 0), KeyboardInterrupt).run(videos, output)

    def test_finished_videos_are_written_and_then_skipped(self, videos, output, said):
        assert read_events(output).video_ids == ["a", "b"]
        spotter = Metronome()
        assert spotter.run(videos, output).events.video_ids == ["a", "b", "c"]
        assert spotter.seconds() == spotter.seconds("c") == 8
        assert "Resuming: 16s of 24s was scored before." in said.messages

    @pytest.mark.parametrize("change", [{"fingerprint": "other weights"}, {"effort": "best"}])
    def test_another_spotter_starts_again_and_says_so(self, videos, output, change, said):
        spotter = Metronome()
        vars(spotter).update(change)
        spotter.run(videos, output)
        assert spotter.seconds() == 24 and said.text.count("scored again") == 2

    def test_saved_work_outlasts_an_upgrade(self, videos, output):
        script = "import pitchspot, sys; pitchspot.__version__ = '9.9'; from metronome import *\n"
        script += (
            "from pathlib import Path; (m := Metronome()).run(find_videos(sys.argv[1]), Path(sys.argv[2]))\n"
        )
        command = [sys.executable, "-c", script + "print(m.seconds())", videos["a"].parent, output]
        paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
        assert subprocess.check_output(command, text=True, env=os.environ | paths) == "8\n"

    def test_the_work_of_version_0_2_is_said_to_be_scored_again_and_then_goes(self, videos, output, said):
        for number, place in enumerate(sorted(work_folder(output).glob("*/"))):
            place.rename(place.with_name(f"{number:024x}"))
        (work_folder(output) / NOTE).write_text("the run has not ended\n")
        assert not Metronome().run(videos, output).problems
        assert said.text.count("from an older pitchspot, so the videos are scored again") == 1
        assert os.listdir(output.parent) == ["events.csv"]

    @pytest.mark.parametrize("change", [{"span": Span(4, 7)}, {"budget": 1e6}, {"min_score": 0.95}])
    def test_other_options_use_the_saved_work(self, videos, output, tmp_path, change):
        spotter, fresh = Metronome(), Metronome().run(videos, tmp_path / "fresh.csv", **change)
        assert spotter.run(videos, output, **change).events.table.equals(fresh.events.table)
        assert spotter.seconds() == spotter.seconds("c")

    @pytest.mark.skipif(os.name == "nt", reason="Windows keeps no change time")
    def test_a_file_changed_without_a_trace_in_its_size_or_date_is_read_again(self, videos, output):
        stat = videos["a"].stat()
        os.utime(damage(videos["a"]), ns=(stat.st_atime_ns, stat.st_mtime_ns))
        spotter = Metronome()
        assert times(spotter.run(videos, output).events, "a") == [6]
        assert [spotter.seconds(name) for name in "abc"] == [8, 0, 8]

    def test_damaged_records_are_ignored(self, videos, output):
        for record in work_folder(output).glob("*/*"):
            record.write_bytes(record.read_bytes()[:100])
        spotter = Metronome()
        assert spotter.run(videos, output).problems == []
        assert spotter.seconds() == 24


class TestBudget:
    @pytest.mark.parametrize("share", [1 / 2, 1 / 4, 1 / 12])
    def test_the_kernel_covers_everything_and_uses_its_time(self, long_videos, output, share):
        spotter = Metronome()
        outcome = spotter.run(long_videos, output, 600 * share, spend_budget=True)
        assert 0.75 * 600 * share < spotter.now < 600 * share + 2
        assert outcome.problems == []
        assert [times(outcome.events, name) for name in "abc"] == [NEAR_EVERY_PLAY] * 3
        assert scores_of(outcome) >= ({0.8, 0.9} if share > 0.1 else {0.7, 0.8})
        assert ("lowest on" in outcome.effort, "usual on" in outcome.effort) == (share < 0.1, True)
        assert spotter.seconds() <= 315  # nothing is scored twice but the rows where segments meet
        assert not warn_if_unfinished(output)

    @pytest.mark.parametrize(("spend", "name", "score"), [(False, "usual", 0.8), (True, "best", 0.9)])
    def test_ample_time_buys_more_only_in_the_kernel(self, match, output, spend, name, score):
        spotter = Metronome()
        outcome = spotter.run(match, output, 3600, spend_budget=spend)
        assert (scores_of(outcome), outcome.effort) == ({score}, f"effort {name}")
        assert spotter.seconds() <= 103

    def test_what_cannot_fit_is_named_and_the_same_command_gets_further(self, long_videos, output):
        spotter = Metronome()
        in_part, *whole = spotter.run(long_videos, output, 9).problems
        assert spotter.now < 9.3
        assert in_part == f"{long_videos['a']}: out of time; left out 0:45.00 to 1:40.00"
        assert whole == [f"{long_videos[name]}: out of time; left out whole" for name in "bc"]
        assert times(read_events(output), "a") == EVERY_PLAY[:11]
        again = Metronome()
        again.run(long_videos, output, 9)
        assert again.scored[0] == ("a", 45, "usual")

    @pytest.mark.parametrize(("first_s", "redone_s"), [(5, 2), (9, 100)], ids=["hopeless", "nearly enough"])
    def test_a_run_with_no_budget_ends_with_an_unbroken_run_s_events(self, match, output, first_s, redone_s):
        """Only what was scored in haste is scored again."""
        first, again = Metronome(), Metronome()
        assert first.run(match, output, first_s).unfinished
        assert again.run(match, output).events.table.equals(Metronome().run(match).events.table)
        assert first.seconds(effort="usual") + again.seconds() - 100 <= 2
        assert first.seconds(effort="lowest") <= redone_s

    def test_the_kernel_covers_as_much_as_it_can(self, match, output):
        assert len(Metronome().run(match, output, 5, spend_budget=True).events) >= 11

    def test_an_effort_that_turns_out_far_dearer_is_dropped_in_time(self, long_videos, output):
        def crowd(name, second):
            spotter.paces["best"] = 20.0 if name == "b" else 2.0

        spotter = Metronome(crowd)
        outcome = spotter.run(long_videos, output, 700, spend_budget=True)
        assert [times(outcome.events, name) for name in "abc"] == [NEAR_EVERY_PLAY] * 3

    def test_a_budget_spent_on_start_up_does_no_work(self, videos, output):
        spotter = Metronome()
        assert len(spotter.run(videos, output, 0.0).problems) == 3
        assert not spotter.scored

    def test_a_video_that_stalls_does_not_hold_up_the_others(self, videos, output):
        released = threading.Event()

        def hang(name, second):
            if (name, second) == ("a", 4):
                spotter.now += 400
                released.wait(60)

        spotter = Metronome(hang)
        outcome = spotter.run(videos, output, 3600)
        released.set()
        assert outcome.problems == [f"{videos['a']}: no progress for 6m40s; not scored: 0:04.00 to 0:08.00"]
        assert [times(outcome.events, name) for name in "abc"] == [[2], [2, 6], [2, 6]]

    def test_a_stall_that_never_ends_does_not_hold_the_process(self, videos, output):
        script = """
import atexit, sys, threading
from pathlib import Path
atexit.register(threading.Event().wait)  # as a library does that waits for its device
from metronome import Metronome
from pitchspot.threads import exit_even_if_stalled

def hang(name, second):
    if second == 4:
        spotter.now = 3600
        threading.Event().wait()

spotter = Metronome(hang)
print(*spotter.run({"a": Path(sys.argv[1])}, Path(sys.argv[2]), 3600).problems)
exit_even_if_stalled(7)
"""
        paths = os.pathsep.join(sys.path)
        command = [sys.executable, "-c", script, videos["a"], output]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=300, env=os.environ | {"PYTHONPATH": paths}
        )
        assert (done.returncode, done.stdout) == (
            7,
            f"{videos['a']}: out of time; left out 0:04.00 to 0:08.00\n",
        )
        assert times(read_events(output), "a") == [2]


def test_a_log_s_speed_and_time_left_do_not_count_the_start_up(monkeypatch, said):
    now = [0.0]
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    bar = progress.ProgressBar()
    for now[0], done_s in [(0, 100), (9.9, 100.1), (10, 100.2), (20, 140.1), (21, 142)]:
        bar(done_s, 300)
    assert said.messages == ["2m20s of 5m00s, 4.0x real time, 40s left"]
