import json

import pytest
from stack_weights import flash_video, flash_weights
from typer.testing import CliRunner

from pitchspot.cli import demo
from pitchspot.cli.app import app
from pitchspot.events import Events, Labels
from pitchspot.formats import read_events
from pitchspot.simulation import dataset


def test_the_demo_scores_what_was_spotted_against_its_own_match(tmp_path, monkeypatch):
    """The match is one with flashes: two of its three plays have one."""

    def write_match(path, film):
        flash_video(path, [(12, 0.3, 0.4), (36, 0.7, 0.6)], 75)
        return Labels(Events.from_rows([(path.stem, time, "play") for time in (0.48, 1.44, 2.6)]))

    monkeypatch.setattr(dataset, "write_match", write_match)
    monkeypatch.setattr(dataset, "film_match", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    options = ["demo", "--json", "--weights", str(flash_weights(tmp_path / "b0.safetensors"))]
    for _ in range(2):  # the second run replaces what the first left
        result = json.loads(CliRunner().invoke(app, options, catch_exceptions=False).stdout)
    assert result["per_class"] == {"play": pytest.approx(2 / 3)}

    folder = tmp_path / "pitchspot-demo"
    assert sorted(path.name for path in folder.iterdir()) == [
        "demo.csv",
        "demo.mp4",
        "report.html",
        "review.html",
    ]
    assert len(read_events(folder / "demo.csv")) == 2
    review, report = ((folder / name).read_text(encoding="utf-8") for name in ("review.html", "report.html"))
    assert '"url":"demo.mp4"' in review and review.count('"mark":"hit"') == 2
    assert "<b>2</b></p><h3><span>Passes" in report and "simulated" in report


def test_hits_misses_and_false_alarms_are_shown_in_order():
    truth = Labels(Events.from_rows([("a", 1, "play"), ("a", 5, "throwin")]), [("a", 0, 9)])
    found = Events.from_rows([("a", 7, "play", 0.6), ("a", 1.04, "play", 0.9)])
    assert [line.split() for line in demo.comparison(truth, found)][1:] == [
        ["play", "0:01.00", "0:01.04", "0.90"],
        ["throwin", "0:05.00", "missed"],
        ["play", "none", "0:07.00", "0.60"],
    ]
