import json
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from stack_weights import flash_video, flash_weights
from typer.testing import CliRunner

from pitchspot import Spotter
from pitchspot.bench import check, speed, stages
from pitchspot.bench.accuracy import accuracy_lines, count_kept
from pitchspot.bench.stages import Timing
from pitchspot.cli.app import app
from pitchspot.events import Events
from pitchspot.inference.hardware import Device, segments_at_once
from pitchspot.video import Recording


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return flash_weights(tmp_path_factory.mktemp("run") / "b0.safetensors")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return flash_video(tmp_path_factory.mktemp("video") / "match.mp4", [(8, 0.3, 0.4), (26, 0.7, 0.6)], 32)


def bench(*args):
    done = CliRunner().invoke(app, ["bench", "--json", *map(str, args)], catch_exceptions=False)
    return json.loads(done.stdout)


def test_the_check_is_rehearsed_with_every_stage(weights, video, monkeypatch):
    monkeypatch.setattr(speed, "isolated", lambda stage, *args: Timing(stage(*args), 123.0))
    monkeypatch.setattr(stages, "WARM_S", 0.04)
    report = bench(video, "--weights", weights, "--seconds", "0.4s", "--device", "cpu", "--check")
    rows = report["stages"]
    assert list(rows) == ["plain", "rival", "exact", "default", "decoding", "exact_models", "default_models"]
    assert report["default_effort"] == "standard"
    assert all(row["fps"] > 0 for row in rows.values())
    assert sum("123 MB" in line for line in check.check_lines(report)) == 4
    assert [one["met"] for one in report["checks"]] == [True, True]
    on_gpu = report | {"rehearsal": False}
    assert not check.failed(on_gpu)
    report["checks"][0]["met"] = False
    assert (check.failed(report), check.failed(on_gpu)) == (False, True)
    assert "MISSED" in "".join(check.check_lines(on_gpu))


def test_half_precision_is_judged_on_the_same_decoder(weights, video, monkeypatch):
    made = []
    monkeypatch.setattr(check, "measure_speed", lambda *_: {"video": {"seconds": 0.4}})
    monkeypatch.setattr(check, "Spotter", lambda **_: Spotter(weights, "cpu"))
    monkeypatch.setattr(check, "in_float32", lambda own: made.append(own["decoder"]) or check.Spotter())
    check.check_device(video, None, {"decoder": "nvdec"}, 1)
    assert made == ["nvdec", "software"]


def test_a_short_video_is_repeated_to_fill_the_time(weights, video):
    trial = stages.Trial(Recording((video,) * 3), 3.0, {"weights": weights, "device": "cpu"}, "standard")
    with mock.patch.object(stages, "_per_second", lambda work: work()):
        assert stages.decoding_alone(trial) == stages.whole_pipeline(trial) == 75


@pytest.mark.parametrize("gpus", [1, 2, 8])
def test_the_limits_are_timed_on_all_the_lanes_of_every_gpu(gpus):
    devices = [Device(f"cuda:{index}", "torch", "auto", 1) for index in range(gpus)]
    seconds, workers = speed.usual_seconds(devices), segments_at_once(devices)
    lanes = stages.lanes_of(SimpleNamespace(devices=devices, workers=workers), seconds)
    assert seconds >= 120
    assert [device for device, _ in lanes] == devices * (workers // gpus)
    assert sum(span.length for _, span in lanes) == pytest.approx(seconds)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports no memory")
def test_a_stage_reports_its_own_memory():
    idle, busy = (stages.isolated(np.ones, count).peak_memory_mb for count in (1, 2**23))
    assert busy - idle == pytest.approx(64, abs=20)


@pytest.mark.parametrize(("shared_cores", "shares"), [(True, (0.88, 0.75)), (False, (0.8, 0.5))])
def test_ratios_and_limits(shared_cores, shares):
    fps = {
        "plain": 2,
        "rival": 20,
        "exact": 8,
        "default": 50,
        "decoding": 100,
        "exact_models": 10,
        "default_models": 200,
    }
    rows = speed.summarise({name: Timing(value, None) for name, value in fps.items()}, 25, shared_cores)
    assert [rows["default"][name] for name in ("real_time", "times_plain", "times_rival")] == [2, 25, 2.5]
    assert (rows["exact"]["limiting_stage"], rows["default"]["limiting_stage"]) == ("models", "decoding")
    assert (rows["exact"]["share_of_limit"], rows["default"]["share_of_limit"]) == pytest.approx(shares)


def test_accuracy_is_measured_in_labelled_time_alone(weights, video, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("video_id,time,event\nmatch,0,start\nmatch,0.32,play\nmatch,0.6,end\nother,1,play\n")
    report = bench(video.parent, "--weights", weights, "--labels", labels)
    assert report["exact"]["score"] == report["default"]["score"] == 1
    assert report["kept"] == {"exact_events": 1, "found": 1, "still_confident": 1}
    assert report["float32"]["close"] == report["float32"]["peaks"] == 1
    assert "--exact: AP 1.000 (play 1.000)" in "".join(accuracy_lines(report))


def test_an_event_is_kept_only_in_its_own_video_class_and_moment():
    wanted = Events.from_rows([("a", 1, "play"), ("a", 2, "play"), ("a", 3, "play"), ("a", 4, "play")])
    found = [
        ("a", 1.1, "play"),
        ("a", 0.95, "play"),
        ("a", 2.11, "play"),
        ("a", 3, "throwin"),
        ("b", 4, "play"),
    ]
    assert count_kept(wanted, Events.from_rows(found)) == 1
