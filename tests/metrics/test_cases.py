"""The organisers' rules, case by case. Each answer is worked out from the rule, not by the evaluator."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.errors import PitchspotError
from pitchspot.events import Events, Labels
from pitchspot.formats import soccernet, write_events
from pitchspot.metrics import Counts, choose_labels, evaluate


def plays(*rows):
    return Events.from_rows(("a", time, "play", *score) for time, *score in rows)


@pytest.mark.parametrize(
    ("truths", "predictions", "expected"),
    [
        pytest.param([10], [(10.25, 1)], 2 / 5, id="exactly on a tolerance is outside it"),
        pytest.param([10], [(10, 0.9), (10, 0.8)], 1, id="a duplicate below the hit costs nothing"),
        pytest.param([10], [(10, 0.5), (20, 0.5)], 1 / 2, id="equal scores are one step"),
        pytest.param([10, 20], [(15, 9), (10, 8), (20, -7)], (1 / 2 + 2 / 3) / 2, id="no interpolation"),
        pytest.param(
            [10, 10.125], [(10.0625, 2), (9.875, 1)], (3 * 0.5 + 2) / 5, id="the earlier of two is claimed"
        ),
        pytest.param([10], [(5, 0.9), (10, 0.5)], 1 / 2, id="an interval's end is inside it"),
        pytest.param([10], [(4.999, 0.9), (10, 0.5)], 1, id="outside the intervals is not scored"),
    ],
)
def test_dfl(truths, predictions, expected):
    labels = Labels(plays(*zip(truths)), [("a", 5, 30)])
    assert evaluate(labels, plays(*predictions)).score == pytest.approx(expected)


def test_a_class_that_the_labels_lack_does_no_harm():
    found = Events.from_rows([("a", 10, "shot", 0.99), ("a", 10, "play", 0.05), ("a", 12, "reception", 0.9)])
    result = evaluate(plays((10,)), found)
    assert (result.score, list(result.per_class)) == (1, ["play"])
    assert result.notes == ("no labels of class reception, shot; those predictions are not scored",)


def test_a_class_is_one_however_each_row_spells_it():
    truth = Events.from_rows([("m", 10, "Corner"), ("m", 20, "Corner"), ("m", 30, "pass"), ("m", 40, "play")])
    found = Events.from_rows([("m", 10, "Corner"), ("m", 20, "corner"), ("m", 30, "play"), ("m", 40, "PASS")])
    assert evaluate(truth, found).per_class == {"Corner": 1, "play": 1}
    assert len(evaluate(Events.from_rows([("m", 1, "Pass +"), ("m", 2, "Pass -")]), found).per_class) == 2


def write_game(path, key, rows):
    """Rows are (half, milliseconds, label, confidence, team)."""
    names = "half", "position", "label", "confidence", "team"
    entries = [{"gameTime": f"{row[0]} - 00:00", **dict(zip(names, row, strict=False))} for row in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({key: entries}))


def score_game(folder, truths, predictions, metric="ball"):
    write_game(folder / "truth/g" / soccernet.BALL_LABELS, "annotations", truths)
    write_game(folder / "found/g" / soccernet.RESULTS, "predictions", predictions)
    return evaluate(folder / "truth", folder / "found", metric)


@pytest.mark.parametrize(
    ("truths", "predictions", "expected"),
    [
        pytest.param(
            [(1, 4000)], [(1, 4000, 0.5), (2, 4000, 0.9)], 1 / 2, id="an empty half has false alarms"
        ),
        pytest.param([(2, 4000)], [(2, 4000, 0.5), (1, 4000, 0.9)], 1 / 2, id="also if it is the first"),
        pytest.param(
            [(1, 4000), (3, 4000)], [(1, 4000, 0.5), (3, 9000, 0.9)], 1, id="extra time is not scored"
        ),
        pytest.param(
            [(1, 4000)],
            [(1, 4000, 0.9), (1, 4010, 0.1), (1, 9000, 0.5)],
            1 / 2,
            id="the last on a frame wins",
        ),
        pytest.param([(1, 4000)], [(1, 4000, 0.9), (1, 4010, -1)], 0, id="even if it is then dropped"),
        pytest.param(
            [(1, 4000)], [(1, 4000, 0.502), (1, 9000, 0.5)], 1 / 2, id="scores between thresholds tie"
        ),
        pytest.param([(1, 4000), (1, 9000)], [(1, 4000, 0.5)], 6 / 11, id="eleven levels of recall"),
        pytest.param([(1, 640)], [(1, 1160, 0.5)], 1, id="1160 ms is frame 28"),
    ],
)
def test_ball(tmp_path, truths, predictions, expected):
    truths = [(*row, "PASS") for row in truths]
    result = score_game(tmp_path, truths, [(half, at, "PASS", score) for half, at, score in predictions])
    assert result.per_class == pytest.approx({"PASS": expected, "DRIVE": 0})


def plain_soccernet(truths, predictions, rate, width):
    """One class's AP in one game, step by step as the organisers describe it."""
    frames = sorted({(half, int(rate * (at / 1000))) for half, at in truths})
    found = {(half, int(rate * (at / 1000))): score for half, at, score in predictions}
    hits = set()
    for half, frame in frames:
        near = [key for key in sorted(found) if key[0] == half and abs(key[1] - frame) <= width * rate / 2]
        hits |= set(sorted((key for key in near if key not in hits), key=lambda key: -found[key])[:1])
    points = []
    for step in range(200):
        kept = {key for key, score in found.items() if score >= step * (1 / 199)}
        points.append((len(kept & hits) / max(len(kept), 1), len(kept & hits) / len(frames)))
    return (
        sum(max((p for p, recall in points if recall >= level / 10), default=0) for level in range(11)) / 11
    )


halves, positions = st.integers(1, 2), st.integers(0, 60).map(lambda tick: tick * 290)


@given(
    st.lists(st.tuples(halves, positions), min_size=1, max_size=6),
    st.lists(st.tuples(halves, positions, st.integers(0, 10).map(lambda n: n / 10)), max_size=12),
    st.sampled_from(
        [("ball", "PASS", 25, [1]), ("tight", "Goal", 2, range(1, 6)), ("loose", "Goal", 2, range(5, 61, 5))]
    ),
)
def test_soccernet_equals_its_plain_description(truths, predictions, task):
    metric, name, rate, widths = task
    values = [plain_soccernet(truths, predictions, rate, width) for width in widths]
    expected = (sum(values) - (values[0] + values[-1]) / 2) / (len(values) - 1) if values[1:] else values[0]
    labels = Labels(
        Events.from_rows((f"g/{half}", at / 1000, name) for half, at in truths), halves=["g/1", "g/2"]
    )
    found = Events.from_rows((f"g/{half}", at / 1000, name, score) for half, at, score in predictions)
    assert evaluate(labels, found, metric).per_class[name] == pytest.approx(expected)


def test_the_team_metric_weighs_each_side_by_its_labels(tmp_path):
    truths = [(1, at, "PASS", "", team) for at, team in ((2000, "left"), (4000, "left"), (6000, "right"))]
    found = [(1, at, "PASS", score, "Left") for at, score in ((2000, 0.5), (4000, 0.5), (6000, 0.9))]
    result = score_game(tmp_path, truths, found, "team")
    assert result.per_class == pytest.approx({"PASS": (2 * 2 / 3 + 1 * 0) / 3})
    assert result.counts == {"PASS": Counts(labels=3, predictions=3, hits=2)}
    assert score_game(tmp_path, truths, found, "ball").per_class["PASS"] == 1
    with pytest.raises(PitchspotError, match=r"none of its teams \(red\) is in .* \(left, right\)"):
        score_game(tmp_path, truths, [(1, 2000, "PASS", 0.5, "red")], "team")


@pytest.mark.parametrize(
    ("predictions", "expected"),
    [
        pytest.param([(4000, "PASS", "left"), (9000, "SHOT", "right")], (1, 1), id="classes of one team"),
        pytest.param([(4000, "PASS", "right"), (9000, "SHOT", "right")], (0, 1), id="the wrong team"),
        pytest.param([(4000, "PASS", "left"), (4000, "PASS", "right")], (1, 0), id="both sides on one frame"),
        pytest.param([(4480, "PASS", "left"), (9520, "SHOT", "right")], (1, 0), id="12 frames, and 13"),
        pytest.param([(4000, "PASS", "left"), (4000, "GOAL", "left")], (1, 0), id="a class without labels"),
    ],
)
def test_team(tmp_path, predictions, expected):
    truths = [(1, 4000, "PASS", "", "left"), (1, 9000, "SHOT", "", "right")]
    found = [(1, at, name, 0.5, side) for at, name, side in predictions]
    result = score_game(tmp_path, truths, found, "team")
    assert result.per_class == pytest.approx(dict(zip(("PASS", "SHOT"), expected, strict=True)))
    assert result.score == pytest.approx(sum(expected) / 2)


def test_a_later_class_brings_all_twelve_into_the_mean(tmp_path):
    result = score_game(tmp_path, [(1, 4000, "CROSS")], [(1, 4000, "CROSS", 0.5)])
    assert (len(result.per_class), result.score) == (12, pytest.approx(1 / 12))


def test_labels_and_their_metric_are_chosen_together(tmp_path):
    write_game(tmp_path / "games/g" / soccernet.BALL_LABELS, "annotations", [(1, 0, "PASS")])
    write_game(tmp_path / "games/g" / soccernet.ACTION_LABELS, "annotations", [(1, 0, "Goal")])
    (tmp_path / "train.csv").write_text("video_id,time,event\na,1,PASS\n")
    asked = [("games", None), ("games", "Tight"), ("train.csv", None), (".", None)]
    chosen = [choose_labels(tmp_path / name, metric) for name, metric in asked]
    assert [(*labels.events.classes, metric) for labels, metric in chosen] == [
        ("PASS", "ball"),
        ("Goal", "tight"),
        ("PASS", "dfl"),
        ("PASS", "dfl"),
    ]


def test_python_scores_dataframes_as_the_command_scores_files(command):
    truth = pd.DataFrame({"video_id": "a", "time": [10, 20], "event": "play"})
    found = pd.DataFrame({"video_id": "a", "time": [10.4, 15, 20], "event": "play", "score": [0.9, 0.8, 0.6]})
    truth.to_csv("truth.csv")
    found.to_csv("found.csv")
    done = command("evaluate", "truth.csv", "found.csv", "--tolerance", "0.5s", "--count-from", 0.7)
    assert done.stdout.splitlines() == [
        "class         AP  labels  predictions  hits  precision  recall",
        "play       0.833       2            2     1      0.500   0.500",
        "dfl score  0.833",
    ]
    assert "the lowest score is 0.600, so the predictions seem to have been cut" in done.stderr
    for sources in ((truth, found), ("truth.csv", found), (truth, Path("found.csv"))):
        assert f"{evaluate(*sources, tolerances='0.5s', count_from=0.7)}\n" == done.stdout
    assert not evaluate(truth, found.assign(score=[0.9, 0.8, 0.02])).notes
    with pytest.raises(PitchspotError, match="no column score"):
        evaluate(truth, truth)
    with pytest.raises(PitchspotError, match=r"none of its videos \(b\)"):
        evaluate(truth, found.assign(video_id="b"))


def test_control_characters_reach_neither_the_terminal_nor_the_plot(command):
    names = ["ctl\x01\x1b[31m", "$\\frac{$", "a\n\nb", "_under"]
    write_events(Events.from_rows(("m", n, name, 0.9) for n, name in enumerate(names)), "odd.csv")
    done = command("evaluate", "odd.csv", "odd.csv", "--plot", "p.svg")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 6)
    assert not set("\x01\x1b").intersection(done.stdout + done.stderr + Path("p.svg").read_text("utf-8"))
