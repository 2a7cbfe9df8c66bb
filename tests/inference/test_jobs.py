"""The many-video runner, on real files, with a stand-in for the models."""

import errno
import os
import threading
from dataclasses import replace

import numpy as np
import pytest
from videos import damage, numbered_video

from pitchspot.errors import PitchspotError, UsageError
from pitchspot.files import atomic
from pitchspot.formats import read_events, write_events
from pitchspot.inference import jobs_progress
from pitchspot.inference.budget import Budget
from pitchspot.inference.effort import Effort
from pitchspot.inference.jobs import JobOptions, run_jobs
from pitchspot.inference.peaks import find_events
from pitchspot.scores import LOST, Scores
from pitchspot.video import VideoReader, find_videos

BEST, LOWEST = Effort("best"), Effort("lowest")
PACES = {BEST: 2.0, LOWEST: 0.05}
EVERY_PLAY = list(range(2, 100, 4))  # in 100 s


class Metronome:
    """Sees a play at 2 s and every 4 s after, and moves a fake clock on as it works."""

    efforts, effort, files, fingerprint, lanes = (BEST, LOWEST), LOWEST, (), "weights", 1
    cost, events = PACES.get, staticmethod(find_events)

    def __init__(self, before=lambda video_id, start: None):
        self.before, self.now, self.calls, self.paces = before, 0.0, [], dict(PACES)

    def budget(self, seconds):
        return Budget(seconds, 0.0, lambda: self.now)

    def scores(self, video, start, end, effort, progress, video_id):
        self.before(video_id, start)
        self.calls.append((video_id, effort))
        reader = VideoReader(video, fps=5, start=start, end=end)
        frames = list(reader.frames())
        for frame in frames:
            self.now += self.paces[effort] / 5
            progress(frame.time)
        curve = np.array([[0.9 * (frame.index % 20 == 10)] for frame in frames]).reshape(-1, 1)
        state = [LOST * frame.lost for frame in frames]
        return Scores(video_id, ("play",), 5, curve, state=state, start=reader.indices.start / 5)

    @property
    def seen(self):
        return sorted({video_id for video_id, _ in self.calls})


def make(folder, names, seconds):
    for name in names:
        numbered_video(folder / f"{name}.mp4", 5 * seconds, fps=5, size=(32, 32), gop=10)
    return find_videos(folder)


def times(events, video_id):
    return events.of_video(video_id).table["time"].round(2).tolist()


def interrupt_at(name):
    def before(video_id, start):
        if video_id == name:
            raise KeyboardInterrupt

    return Metronome(before)


@pytest.fixture
def videos(tmp_path):
    return make(tmp_path / "in", "abc", 8)


@pytest.fixture
def options(tmp_path):
    return JobOptions(0.5, tmp_path / "out" / "events.csv")


def test_a_clean_run_leaves_only_its_output(videos, options, capsys, monkeypatch):
    monkeypatch.setattr(jobs_progress, "LOG_EVERY_S", float("inf"))  # a busy machine would log its progress
    outcome = run_jobs(Metronome(), videos, options)
    assert (outcome.problems, outcome.read, outcome.written) == ([], 3, 3)
    assert [times(read_events(options.output), name) for name in "abc"] == [[2, 6]] * 3
    assert os.listdir(options.output.parent) == ["events.csv"]
    assert capsys.readouterr().err == ""


def test_each_bad_video_gets_one_line_and_the_rest_are_written(videos, options, tmp_path, capsys):
    def crash(video_id, start):
        if video_id == "b":
            raise RuntimeError("the device fell over\nwith a long story")

    (tmp_path / "empty.mp4").touch()
    bad = find_videos([tmp_path / "empty.mp4", tmp_path / "missing.mp4"])
    outcome = run_jobs(Metronome(crash), bad | videos, options)
    lines = capsys.readouterr().err.splitlines()
    assert lines == [f"pitchspot: {problem}" for problem in outcome.problems]
    assert all(name in line for name, line in zip(["empty.mp4", "missing.mp4", "b.mp4"], lines, strict=True))
    assert lines[2].endswith("RuntimeError: the device fell over")
    assert read_events(options.output).video_ids == ["a", "c"]


def test_damage_is_reported_with_its_span_also_after_a_resume(videos, options):
    damage(videos["a"], keyframe=1)
    with pytest.raises(KeyboardInterrupt):
        run_jobs(interrupt_at("b"), videos, options)
    outcome = run_jobs(Metronome(), videos, options)
    assert outcome.problems == [f"{videos['a']}: damaged; lost 0:02.00 to 0:04.00"]
    assert times(outcome.events, "a") == [6]


def test_the_output_is_valid_before_the_first_video(videos, options):
    found = []
    run_jobs(Metronome(lambda *_: found.append(len(read_events(options.output)))), videos, options)
    assert found[:2] == [0, 2]


def test_an_earlier_output_survives_a_run_that_reads_nothing(videos, options, tmp_path):
    run_jobs(Metronome(), videos, options)
    before = options.output.read_bytes()
    assert run_jobs(Metronome(), find_videos(tmp_path / "missing.mp4"), options).read == 0
    assert options.output.read_bytes() == before


def test_the_output_may_not_be_an_input(videos, options):
    spotter = Metronome()
    with pytest.raises(UsageError, match="would overwrite"):
        run_jobs(spotter, videos, replace(options, output=videos["b"]))
    assert not spotter.calls


def test_an_unwritable_output_is_refused_before_the_work(videos, options):
    spotter = Metronome()
    with pytest.raises(PitchspotError, match="cannot write"):
        run_jobs(spotter, videos, replace(options, output=videos["a"] / "events.csv"))
    assert not spotter.calls


def test_a_full_disk_leaves_the_last_good_file_and_the_means_to_resume(videos, options):
    def write(events, path, video_ids):
        if len(events) <= 2:
            return write_events(events, path)
        with atomic(path) as scratch:
            scratch.write_text("video_id,ti")
            raise OSError(errno.ENOSPC, "No space left on device")

    outcome = run_jobs(Metronome(), videos, replace(options, write=write))
    assert outcome.written == 1
    assert [("No space left" in problem) for problem in outcome.problems] == [True]
    assert read_events(options.output).video_ids == ["a"]
    again = Metronome()
    assert run_jobs(again, videos, options).written == 3
    assert not again.calls


class TestResume:
    @pytest.fixture(autouse=True)
    def interrupted(self, videos, options):
        with pytest.raises(KeyboardInterrupt):
            run_jobs(interrupt_at("c"), videos, options)

    def test_finished_videos_are_written_and_then_skipped(self, videos, options):
        assert read_events(options.output).video_ids == ["a", "b"]
        spotter = Metronome()
        assert run_jobs(spotter, videos, options).events.video_ids == ["a", "b", "c"]
        assert spotter.seen == ["c"]

    @pytest.mark.parametrize("change", [{"fingerprint": "other weights"}, {"effort": BEST}])
    def test_another_spotter_starts_again(self, videos, options, change):
        spotter = Metronome()
        vars(spotter).update(change)
        run_jobs(spotter, videos, options)
        assert spotter.seen == ["a", "b", "c"]

    @pytest.mark.parametrize("change", [{"start": 4.0}, {"end": 4.0}, {"budget": Budget(1e9)}])
    def test_other_options_start_again(self, videos, options, change):
        spotter = Metronome()
        run_jobs(spotter, videos, replace(options, **change))
        assert spotter.seen == ["a", "b", "c"]

    def test_a_new_threshold_applies_to_finished_videos_too(self, videos, options):
        assert len(run_jobs(Metronome(), videos, replace(options, min_score=0.95)).events) == 0

    @pytest.mark.skipif(os.name == "nt", reason="Windows keeps no change time")
    def test_a_file_changed_without_a_trace_in_its_size_or_date_is_read_again(self, videos, options):
        stat = videos["a"].stat()
        os.utime(damage(videos["a"]), ns=(stat.st_atime_ns, stat.st_mtime_ns))
        spotter = Metronome()
        assert times(run_jobs(spotter, videos, options).events, "a") == [6]
        assert spotter.seen == ["a", "c"]

    def test_damaged_records_are_ignored(self, videos, options):
        for record in options.output.parent.glob(".*/*"):
            record.write_bytes(record.read_bytes()[:100])
        spotter = Metronome()
        assert run_jobs(spotter, videos, options).problems == []
        assert spotter.seen == ["a", "b", "c"]


@pytest.fixture(scope="module")
def long_videos(tmp_path_factory):
    return make(tmp_path_factory.mktemp("long"), "abc", 100)


class TestBudget:
    @pytest.fixture
    def videos(self, long_videos):
        return long_videos

    def run(self, spotter, videos, options, seconds, **more):
        return run_jobs(spotter, videos, replace(options, budget=spotter.budget(seconds), **more))

    @pytest.mark.parametrize("share", [1 / 2, 1 / 4, 1 / 10])
    def test_segments_join_to_cover_every_video(self, videos, options, share, capsys):
        spotter = Metronome()
        outcome = self.run(spotter, videos, options, 600 * share)
        assert 0.6 * 600 * share < spotter.now < 600 * share
        assert outcome.problems == []
        assert [times(outcome.events, name) for name in "abc"] == [EVERY_PLAY] * 3
        estimate, summary = capsys.readouterr().err.splitlines()
        assert estimate.startswith("5m00s of video needs about ")
        assert "best on" in summary and "lowest on" in summary

    @pytest.mark.parametrize(("at_most", "name"), [(None, "best"), (LOWEST, "lowest")])
    def test_ample_time_goes_on_the_best_rung_allowed(self, videos, options, capsys, at_most, name):
        self.run(Metronome(), videos, options, 3600, at_most=at_most)
        assert f"Effort: {name} on 100% of" in capsys.readouterr().err

    def test_what_cannot_fit_is_named_and_the_same_command_goes_on(self, videos, options):
        spotter = Metronome()
        outcome = self.run(spotter, videos, options, 9)
        assert spotter.now < 9
        in_part, whole = outcome.problems
        assert in_part.startswith(f"{videos['b']}: out of time; left out 0:") and in_part.endswith(
            "to 1:40.00"
        )
        assert whole == f"{videos['c']}: out of time; left out whole"
        written = read_events(options.output)
        assert times(written, "a") == EVERY_PLAY
        assert 5 < len(times(written, "b")) < 20
        again = Metronome()
        self.run(again, videos, options, 9)
        assert again.seen == ["b", "c"]

    def test_a_rung_that_turns_out_far_dearer_is_dropped_in_time(self, videos, options):
        def crowd(video_id, start):
            spotter.paces[BEST] = 100.0 if video_id == "b" else PACES[BEST]

        spotter = Metronome(crowd)
        outcome = self.run(spotter, videos, options, 300)
        assert spotter.now < 300
        assert [times(outcome.events, name) for name in "abc"] == [EVERY_PLAY] * 3

    def test_a_budget_spent_on_start_up_does_no_work(self, videos, options):
        spotter = Metronome()
        spotter.now = 10
        assert len(self.run(spotter, videos, options, 10).problems) == 3
        assert not spotter.calls

    def test_a_segment_that_hangs_is_given_up_at_the_deadline(self, videos, options):
        released = threading.Event()

        def hang(video_id, start):
            if video_id == "c":
                spotter.now = 3600
                assert released.wait(60)

        spotter = Metronome(hang)
        outcome = self.run(spotter, videos, options, 3600)
        released.set()
        assert outcome.problems == [f"{videos['c']}: out of time; left out whole"]
        assert read_events(options.output).video_ids == ["a", "b"]

    def test_a_failed_segment_costs_only_its_own_span(self, videos, options):
        def fail(video_id, start):
            if (video_id, start) == ("b", 0):
                raise MemoryError("no room")

        outcome = self.run(Metronome(fail), videos, options, 60)
        (problem,) = outcome.problems
        assert problem.startswith(f"{videos['b']}: MemoryError: no room; not scored: 0:00.00 to ")
        assert times(outcome.events, "b")[0] > 2 and times(outcome.events, "b")[-1] == 98


def test_lanes_share_one_long_video(tmp_path, options):
    together = threading.Barrier(2, timeout=60)
    spotter = Metronome(lambda *_: together.wait())
    spotter.lanes = 2
    outcome = run_jobs(spotter, make(tmp_path / "in", "a", 300), options)
    assert times(outcome.events, "a") == list(range(2, 300, 4))


def test_a_start_past_the_end_is_reported(videos, options):
    outcome = run_jobs(Metronome(), {"a": videos["a"]}, replace(options, start=60.0))
    assert outcome.problems == [f"{videos['a']}: no frames from 1:00.00 on"]


def test_a_log_gets_progress_speed_and_time_left(videos, options, monkeypatch, capsys):
    monkeypatch.setattr(jobs_progress, "LOG_EVERY_S", 0)
    run_jobs(Metronome(), videos, options)
    line = next(line for line in capsys.readouterr().err.splitlines() if line.startswith("1/3"))
    assert line.startswith("1/3 videos, 8s of 24s, ") and "x real time, " in line and line.endswith(" left")
