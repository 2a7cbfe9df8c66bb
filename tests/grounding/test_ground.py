import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from stack_weights import flash_weights
from videos import damage, encode

from pitchspot.errors import UsageError
from pitchspot.grounding import Broadcast, Span, find_replays, scenes
from pitchspot.grounding.replays import _pair_wipes
from pitchspot.grounding.spans import parse_span
from pitchspot.video.decoder import Decoder


def rows(text):
    return [
        {name: cell if name == "video_id" else float(cell) if cell else None for name, cell in row.items()}
        for row in csv.DictReader(text.splitlines())
    ]


def changes_of(frames):
    return scenes.Changes.measure((cv2.resize(frame, scenes.SIZE) for frame in frames), 25)


def test_replays_are_found_and_only_the_same_footage_is_answered(broadcast, cli):
    done = cli("ground", broadcast.path, "--middle")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("video_id,replay_start,replay_end,time,score\nmatch,")
    found = rows(done.stdout)
    spans = [(row["replay_start"], row["replay_end"]) for row in found]
    np.testing.assert_allclose(spans, broadcast.replays, atol=0.15)
    assert found[0]["time"] == pytest.approx(np.mean(broadcast.shown), abs=0.1)
    assert found[0]["score"] > 0.8
    assert [(row["time"], row["score"]) for row in found[1:]] == [(None, None)] * 2
    assert "2 of 3 replays repeat no live pictures, so have no answer" in done.stderr


def test_finding_and_tracing_decode_each_picture_once(broadcast, monkeypatch):
    decoded, pictures = [], Decoder.pictures
    video = Broadcast(broadcast.path)
    monkeypatch.setattr(
        Decoder, "pictures", lambda self, wanted: decoded.extend(wanted) or pictures(self, wanted)
    )
    replays = video.find_replays()
    assert video.match(replays[0], replays)[0].span == pytest.approx(broadcast.shown, abs=0.15)
    assert sorted(decoded) == list(range(600))


def test_the_answer_is_the_spotted_event_inside_the_match(broadcast, cli, tmp_path):
    weights, output = flash_weights(tmp_path / "flash.safetensors"), tmp_path / "out.csv"
    done = cli("ground", broadcast.path, "--replay", "0:07-0:11", "--spotter", weights, "-o", output)
    assert done.returncode == 0, done.stderr
    (row,) = rows(output.read_text())
    assert row["time"] == pytest.approx(broadcast.flash, abs=0.1)


def test_skip_replays_counts_a_replayed_event_once(film, cli, tmp_path):
    weights = flash_weights(tmp_path / "flash.safetensors", width=160, height=128)
    video = encode(tmp_path / "short.mp4", [*film.scene(2, 5), *film.scene(2.5, 4, speed=0.75, zoom=1.1)])
    times = []
    for options in (["--keep-replays"], ["--skip-replays", "--save-scores", tmp_path / "scores"]):
        done = cli("predict", video, "--weights", weights, "-o", tmp_path / "out.csv", *options)
        assert done.returncode == 0, done.stderr
        times.append([float(row["time"]) for row in csv.DictReader((tmp_path / "out.csv").open())])
    assert times == [pytest.approx([1.4, 4.2], abs=0.2), pytest.approx([1.4], abs=0.2)]
    assert cli("export", tmp_path / "scores", "-o", tmp_path / "saved.csv").returncode == 0
    assert (tmp_path / "saved.csv").read_text() == (tmp_path / "out.csv").read_text()


def test_a_second_replay_is_traced_to_the_live_play_and_not_to_the_first(film, tmp_path):
    replay = film.scene(0.5, 2, speed=0.75, zoom=1.4, pan=0)
    frames = [*film.scene(0, 5, pan=0), *replay, *film.scene(5, 7, pan=0), *replay]
    video = Broadcast(encode(tmp_path / "twice.mp4", frames))
    for known in ([], [Span(5, 7)]):
        assert video.match(Span(9, 11), known)[0].span == pytest.approx((0.5, 2), abs=0.15)


def test_a_still_camera_that_returns_to_its_view_is_not_a_replay(film, tmp_path):
    frames = [*film.scene(4, 7, pan=0), *film.scene(0, 2, seed=1), *film.scene(9, 12, pan=0)]
    assert find_replays(encode(tmp_path / "live.mp4", frames)) == []


def test_a_video_whose_every_frame_is_doubled_is_not_slow_motion(film, tmp_path):
    frames = [*film.scene(4, 6), *film.scene(0, 2, seed=1)]
    assert find_replays(encode(tmp_path / "doubled.mp4", np.repeat(frames, 2, axis=0), fps=50)) == []


def test_a_dissolve_ends_a_scene(film):
    shares = np.clip((np.arange(100) - 45) / 10, 0, 1)
    pairs = zip(film.scene(4, 8), [frame // 2 for frame in film.scene(0, 4, seed=2)], shares, strict=True)
    found = changes_of([cv2.addWeighted(a, 1 - share, b, share, 0) for a, b, share in pairs]).scenes([])
    np.testing.assert_allclose(found, [(0, 2), (2, 4)], atol=0.15)


def test_a_faint_pulse_at_every_keyframe_is_not_a_cut(film):
    frames = np.array(film.scene(4, 4.4, speed=0.1, pan=0))
    for second in range(0, 100, 24):
        frames[second : second + 12, :6] += 40
    assert changes_of(frames).cuts() == []


def test_live_play_between_two_replays_stays_live_even_when_it_is_the_shortest_gap(film, tmp_path):
    parts = [(2, 0), (4, 1), (3, 2), (4, 3), (2, 4)]
    frames = [frame for seconds, seed in parts for frame in film.scene(5, 5 + seconds, seed=seed)]
    for cut in (2, 6, 9, 13):
        film.add_wipe(frames, cut)
    np.testing.assert_allclose(find_replays(encode(tmp_path / "v.mp4", frames)), [(2, 6), (9, 13)], atol=0.15)


def test_a_missed_wipe_does_not_turn_the_live_play_round_it_into_replays():
    times = [10, 15, 35, 40, 60, 65, 85]  # the wipe at 90 was missed, and the live play has short replays too
    wipes = [scenes.Wipe(Span(time - 0.1, time + 0.1), frozenset(range(7))) for time in times]
    known = [Span(start, start + 5) for start in (20, 35, 45, 60, 70)]
    assert _pair_wipes(wipes, known) == [(10, 15), (35, 40), (60, 65)]


@pytest.mark.parametrize("count", [1, 30])
def test_a_blank_video_has_no_replay(tmp_path, count):
    assert find_replays(encode(tmp_path / "blank.mp4", np.zeros((count, 48, 64), np.uint8))) == []


def test_replays_that_cannot_be_traced_are_named_and_the_rest_are_written(broadcast, cli):
    replays = [f"--replay={span}" for span in ("0-0.5", "1-2", "7-11", "90-95", "22-40")]
    done = cli("ground", broadcast.path, "--middle", *replays)
    assert done.returncode == 1
    early, traced = rows(done.stdout)
    assert (early["replay_start"], early["time"], traced["score"] > 0.8) == (1, None, True)
    assert [line.split("match.mp4: ")[1] for line in done.stderr.splitlines()[:-1]] == [
        "the replay 0-0.5 has no live play before it to search",
        "the replay 22-40 is outside the video, which ends at 24.00 s (0:24.00)",
        "the replay 90-95 is outside the video, which ends at 24.00 s (0:24.00)",
    ]


def test_damage_is_reported_and_the_answer_is_still_written(broadcast, cli, tmp_path):
    video = damage(shutil.copy(broadcast.path, tmp_path / "cut.mp4"))
    done = cli("ground", video, "--middle", "--replay", "7-11", "-o", tmp_path / "out.json")
    assert (done.returncode, "damaged" in done.stderr) == (1, True)
    (replay,) = json.loads((tmp_path / "out.json").read_text())["Replays"]
    assert (replay["half"], replay["start"], replay["end"]) == (1, 7, 11)
    assert replay["detection"][-1]["time"] == pytest.approx(3, abs=0.1)


def test_the_output_cannot_be_the_video(broadcast, cli):
    done = cli("ground", broadcast.path, "-o", broadcast.path)
    assert (done.returncode, "would overwrite" in done.stderr) == (2, True)


@pytest.mark.parametrize("text", ["754-762.5", "12:34 - 12:42,5", "12m34s\N{EN DASH}762.5", "754 to 762.5"])
def test_spellings_of_a_span(text):
    assert parse_span(text) == (754, 762.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("20-10", "must end after"), ("5-5", "must end after"), ("-5-3", "not a replay"), ("12", "not a replay"),
     ("a-b", "not a time"), ("10-500", "longer than")],
)  # fmt: skip
def test_bad_spans(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_span(text)
