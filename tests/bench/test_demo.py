import json

from stack_weights import flash_weights
from typer.testing import CliRunner

from pitchspot.cli import demo
from pitchspot.cli.app import app
from pitchspot.events import Events, Labels


def test_the_demo_scores_its_own_match_and_prints_only_json(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "SIZE", (160, 90))
    weights = flash_weights(tmp_path / "b0.safetensors", width=32, height=32)
    options = ["demo", "--json", "--seconds", "4", "--weights", str(weights)]
    result = json.loads(CliRunner().invoke(app, options, catch_exceptions=False).stdout)
    assert list(result) == ["metric", "score", "per_class"]
    assert result["per_class"]
    assert set(result["per_class"]) <= {"challenge", "play", "throwin"}


def test_hits_misses_and_false_alarms_are_shown_in_order():
    truth = Labels(Events.from_rows([("a", 1, "play"), ("a", 5, "throwin")]), [("a", 0, 9)])
    found = Events.from_rows([("a", 7, "play", 0.6), ("a", 1.04, "play", 0.9)])
    assert [line.split() for line in demo.comparison(truth, found)][1:] == [
        ["play", "0:01.00", "0:01.04", "0.90"],
        ["throwin", "0:05.00", "missed"],
        ["play", "none", "0:07.00", "0.60"],
    ]
