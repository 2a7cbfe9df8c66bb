"""`spot` and `Spotter`, with weights whose right answers are known."""

import io
import pickle
import shutil
from datetime import timedelta
from itertools import cycle, islice

import numpy as np
import pytest
from stack_weights import flash_video, flash_weights

import pitchspot
from pitchspot.errors import UsageError, VideoError, WeightsError
from pitchspot.postprocess import stream
from pitchspot.scores import LOST, Scores
from pitchspot.video import VideoReader

FLASHES = [(10, 0.3, 0.4), (35, 0.7, 0.6), (96, 0.5, 0.5)]
SMALL = {"width": 256, "height": 256}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return flash_weights(tmp_path_factory.mktemp("run") / "b0.safetensors", **SMALL)


@pytest.fixture(scope="module")
def spotter(weights):
    return pitchspot.Spotter(weights, "cpu")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """It has no spare pictures, which a file's reader would skip and a stream of arrays would not."""
    return flash_video(tmp_path_factory.mktemp("video") / "match.mp4", FLASHES, 99, bf="0")


@pytest.fixture(scope="module")
def table(spotter, video):
    return spotter.spot(video)


def test_spot_returns_a_data_frame_and_reports_progress(weights, video):
    told = []
    table = pitchspot.spot(
        video, weights, end="0:01", budget="1h", progress=lambda *seconds: told.append(seconds)
    )
    assert table[["video_id", "event"]].to_numpy().tolist() == [["match", "play"]]
    assert table["time"][0] == pytest.approx(0.4, abs=0.02)
    done_s, totals_s = np.transpose(told)
    assert (np.diff(done_s) >= 0).all() and done_s[0] == 0 and 1 <= done_s[-1] <= totals_s[-1]


def test_times_are_spelled_alike_everywhere(spotter, video):
    for start in (1.2, "1.2", "0:01.2", timedelta(seconds=1.2)):
        assert spotter.scores(video, start, "1.3s").to_frame().index.tolist() == pytest.approx(
            [1.2, 1.24, 1.28]
        )


@pytest.mark.parametrize("cut", [1.32, 1.48])
def test_a_cut_beside_an_event_invents_none(spotter, video, table, cut):
    halves = [spotter.spot(video, 0.05, 1, cut), spotter.spot(video, 0.05, cut, 2)]
    assert [time for half in halves for time in half["time"]] == pytest.approx([table["time"][1]])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"start": 100}, VideoError, "no frames from 1:40.00 on"),
        ({"min_score": 50}, UsageError, "from 0 to 1"),
        ({"start": 2, "end": 1}, UsageError, "must come after"),
        ({"budget": "soon"}, UsageError, "not a duration"),
        ({"video": "absent.mp4"}, VideoError, "no such file"),
        ({"video": []}, UsageError, "no video"),
        *(
            ({"video": one}, UsageError, "given by its path")
            for one in (0, io.BytesIO(b"video"), np.zeros((2, 8, 8), np.uint8), iter([np.zeros((8, 8))]))
        ),
    ],
)
def test_refusals_are_the_command_s(spotter, video, options, error, message):
    with pytest.raises(error, match=message):
        spotter.spot(**{"video": video} | options)


def test_an_unknown_choice_is_refused(weights):
    with pytest.raises(UsageError, match="unknown precision 'half'; choose from auto, float32"):
        pitchspot.Spotter(weights, precision="half")


def test_a_bad_file_in_a_folder_gives_a_warning_and_the_rest(spotter, video, tmp_path):
    shutil.copy(video, tmp_path)
    (tmp_path / "junk.mp4").write_text("not a video")
    with pytest.warns(UserWarning, match="junk.mp4"):
        found = spotter.spot(tmp_path, end=0.5)
    assert (len(found), len(found.attrs["problems"])) == (1, 1)


def test_a_cut_off_file_gives_its_first_events_and_says_what_was_lost(spotter, tmp_path):
    whole = flash_video(tmp_path / "whole.mkv", [(10, 0.3, 0.4)], 100).read_bytes()
    (cut := tmp_path / "cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    for find in (spotter.spot, lambda video: list(spotter.stream(video))):
        with pytest.warns(UserWarning, match=r"cut\.mkv: damaged; lost 0:0\d\.\d\d to 0:04\.00$"):
            assert len(find(cut)) == 1
    assert spotter.scores(cut, 2).spans(LOST)[-1][1] == pytest.approx(4, abs=0.05)


def test_a_spotter_can_be_sent_to_another_process(weights):
    spotter = pitchspot.Spotter(weights, "cpu", exact=True)
    assert repr(pickle.loads(pickle.dumps(spotter))) == repr(spotter)
    assert repr(spotter).startswith("<Spotter for challenge, play, throwin: effort exact, ")


def test_auxiliary_maps_are_carried_and_never_listed(video, tmp_path):
    spotter = pitchspot.Spotter(
        flash_weights(tmp_path / "b0.safetensors", auxiliary=("ball",), **SMALL), "cpu"
    )
    spotter.scores(video, end=0.8).save(tmp_path / "scores.npz")
    scores = Scores.load(tmp_path / "scores.npz")
    assert (scores.classes, scores.auxiliary["ball"].shape) == (spotter.classes, (20, 3))
    np.testing.assert_allclose(scores.auxiliary["ball"][:, 0], 1 / (1 + np.exp(7)), rtol=0.05)
    assert set(spotter.events(scores, 0).classes) <= {"challenge", "play", "throwin"}


def test_a_class_that_only_one_model_has_keeps_its_level(spotter, weights, video, tmp_path):
    other = flash_weights(
        tmp_path / "other.safetensors", classes=("shot", "play"), auxiliary=("ball",), **SMALL
    )
    alone, both = (
        one.scores(video, end=0.6) for one in (spotter, pitchspot.Spotter([weights, other], "cpu"))
    )
    assert (both.classes, list(both.auxiliary)) == ((*alone.classes, "shot"), ["ball"])
    np.testing.assert_allclose(both.probabilities, alone.probabilities[:, [0, 1, 2, 0]], atol=1e-6)


def test_models_with_no_class_in_common_cannot_run_together(weights, tmp_path):
    from stack_weights import random_weights

    with pytest.raises(WeightsError, match=r"other\.safetensors has classes Goal, Foul"):
        pitchspot.Spotter([weights, random_weights(tmp_path / "other.safetensors", classes=("Goal", "Foul"))])


class TestStream:
    def same(self, events, table, **tolerance):
        assert [event.event for event in events] == table["event"].tolist() == ["play"] * 3
        numbers = [(event.time, event.score, event.x, event.y) for event in events]
        np.testing.assert_allclose(numbers, table[["time", "score", "x", "y"]], **tolerance)

    def test_a_file_gives_spot_s_events(self, spotter, video, table):
        self.same(events := list(spotter.stream(video)), table)
        assert events[0]._fields == tuple(table)

    def test_a_camera_s_one_buffer_gives_them_within_two_seconds(self, spotter, video, table):
        buffer, taken, events = np.empty((180, 320), np.uint8), [], []

        def camera():
            for buffer[:] in VideoReader(video):
                taken.append(len(taken) / 25)
                yield buffer

        for event in spotter.stream(camera()):
            assert taken[-1] - event.time < 2
            events.append(event)
        self.same(events, table, atol=0.02)

    def test_colour_frames_at_another_rate(self, spotter, video, table):
        self.same(list(spotter.stream(VideoReader(video, fps=60, colour=True), fps=60)), table, atol=0.03)

    def test_memory_does_not_grow(self, tmp_path, monkeypatch):
        spotter = pitchspot.Spotter(flash_weights(tmp_path / "tiny.safetensors", width=32, height=32), "cpu")
        held, join = [], stream.join
        monkeypatch.setattr(stream, "join", lambda parts: held.append(sum(map(len, parts))) or join(parts))
        flash = np.stack([np.full((32, 32), max(255 - 30 * abs(n - 10), 0), np.uint8) for n in range(20)])
        flash[:, 0], flash[:, -1] = 255, 20  # lines, so that its levels need no stretching
        endless = islice(cycle(flash), 1000)
        assert len(list(islice(spotter.stream(endless, min_score=0.1), 8))) == 8
        assert len(held) > 150 and max(held) < 400

    @pytest.mark.parametrize(
        ("source", "fps", "message"),
        [
            (7, None, "give a path or arrays"),
            ([], None, "no frame"),
            ([np.zeros((8, 8))], None, "frame 0 is float64"),
            (np.zeros((8, 8, 3), np.uint8), None, r"of shape \(8, 3\)"),
            ([], 0, "fps must be"),
            ("match.mp4", 25, "a file has its own"),
        ],
    )
    def test_refusals(self, spotter, source, fps, message):
        with pytest.raises(pitchspot.PitchspotError, match=message):
            list(spotter.stream(source, fps))
