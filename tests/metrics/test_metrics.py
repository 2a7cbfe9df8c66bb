import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.events import Events, Labels
from pitchspot.formats import dfl, soccernet, write_events
from pitchspot.metrics import Evaluator, evaluate, match
from pitchspot.metrics.plot import draw

LABELS = Labels(
    Events.from_rows([("a", 10, "play"), ("a", 20, "play"), ("a", 30, "throwin")]), [("a", 5, 35)]
)
FOUND = Events.from_rows(
    [("a", 10.22, "play", 0.9), ("a", 15, "play", 0.8), ("a", 20, "play", 0.7), ("a", 40, "play", 1.0)]
)
PLAY_AP = (2 * (1 / 3 / 2) + 3 * (1 / 2 + 2 / 3 / 2)) / 5  # the first is a hit at three tolerances of five


def test_dfl_by_hand():
    assert evaluate(LABELS, FOUND).per_class == pytest.approx({"play": PLAY_AP, "throwin": 0})
    assert evaluate(LABELS, FOUND, tolerances=[0.1]).per_class["play"] == pytest.approx(1 / 6)
    assert evaluate(LABELS, Events()).score == 0


def test_hits_false_alarms_and_misses():
    matches = match(LABELS, FOUND)
    assert matches.truth.tolist() == [0, -1, 1, -1]
    assert matches.false_alarms.tolist() == [False, True, False, False]
    assert matches.missed.tolist() == [False, False, True]
    np.testing.assert_allclose(matches.error, [0.22, np.nan, 0, np.nan])
    assert match(Labels(Events(), [("a", 12, 18)]), FOUND).false_alarms.tolist() == [
        False,
        True,
        False,
        False,
    ]


def test_own_class_names_get_the_wider_tolerances_in_any_letter_case():
    labels = Labels(Events.from_rows([("a", 10, "Shot")]))
    assert evaluate(labels, Events.from_rows([("a", 10.45, "shot", 0.5)])).per_class == {
        "Shot": pytest.approx(0.6)
    }


def plain_dfl(truths, predictions, tolerance):
    """The metric for one class, step by step as the competition describes it."""
    free, hits = set(truths), []
    for video, time, score in sorted(predictions, key=lambda row: (-row[2], row[1])):
        near = sorted((abs(t - time), t) for v, t in free if v == video and abs(t - time) < tolerance)
        free -= {(video, t) for _, t in near[:1]}
        hits.append((score, bool(near)))
    total = 0
    for level in {score for score, _ in hits}:
        kept = [hit for score, hit in hits if score >= level]
        total += sum(hit for score, hit in hits if score == level) / len(truths) * sum(kept) / len(kept)
    return total


videos, times = st.sampled_from("ab"), st.integers(0, 30).map(lambda tick: tick / 20)


@given(st.lists(st.tuples(videos, times), min_size=1), st.lists(st.tuples(videos, times, st.integers(-2, 3))))
def test_dfl_equals_its_plain_description_on_crowded_events(truths, predictions):
    labels = Labels(Events.from_rows((*row, "play") for row in truths), video_ids="ab")
    events = Events.from_rows((video, time, "play", score) for video, time, score in predictions)
    assert evaluate(labels, events, tolerances=[0.25]).score == pytest.approx(
        plain_dfl(truths, predictions, 0.25)
    )


def test_ball_reaches_twelve_frames_and_counts_an_absent_class():
    evaluator = Evaluator(Labels(Events.from_rows([("g/1", 10, "PASS")])), "ball")
    video, event = evaluator.video_index(["g/1_224p"]), evaluator.class_index(["play"])
    assert evaluator.classes == ("PASS", "DRIVE")
    assert [evaluator.score(video, event, [time], [0.5]) for time in (10.5, 10.53)] == [0.5, 0]


def test_tight_is_a_trapezoid_over_seventeen_classes():
    labels = Labels(Events.from_rows([("g/1", 10, "Goal")]))
    result = evaluate(labels, Events.from_rows([("g/1", 11, "Goal", 0.5)]), "tight")
    assert (result.per_class["Goal"], result.score) == pytest.approx((3.5 / 4, 3.5 / 4 / 17))


def test_the_plot_shows_the_curve_of_each_class():
    play, throwin = draw(Evaluator(LABELS), FOUND).axes[0].get_lines()
    np.testing.assert_allclose(play.get_xydata(), [[0, 1], [0.5, 1], [0.5, 0.5], [1, 2 / 3]])
    assert throwin.get_label() == "throwin: AP 0.000, 1 labels"


def test_the_command_scores_and_plots(command, tmp_path):
    dfl.write_labels(LABELS, tmp_path / "truth.csv")
    write_events(FOUND, tmp_path / "found.csv")
    done = command("evaluate", "truth.csv", "found.csv", "--json", "--plot", "plot.png")
    expected = {"play": pytest.approx(PLAY_AP), "throwin": 0}
    assert json.loads(done.stdout) == {
        "metric": "dfl",
        "score": pytest.approx(PLAY_AP / 2),
        "per_class": expected,
        "counts": {
            "play": {"labels": 2, "predictions": 3, "hits": 2, "precision": 2 / 3, "recall": 1},
            "throwin": {"labels": 1, "predictions": 0, "hits": 0, "precision": 0, "recall": 0},
        },
    }
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_picks_the_metric_of_soccernet_labels_and_says_what_it_renamed(command, tmp_path):
    soccernet.write_labels(
        Labels(Events.from_rows([("a/1", 20, "PASS"), ("b/1", 1, "DRIVE")])), tmp_path / "truth"
    )
    write_events(FOUND[[False, False, True, False]], tmp_path / "found.csv")
    done = command("evaluate", "truth", "found.csv")
    assert done.stdout.splitlines()[-1] == "ball score  0.500"
    assert "play is scored as PASS" in done.stderr
    assert "no predictions for b/1" in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video_id,time,event\na,1,play", "no column score"),
        ("video_id,time,event,score\nb,1,play,1", "none of its"),
    ],
)
def test_the_command_refuses_in_one_line(command, tmp_path, text, message):
    dfl.write_labels(LABELS, tmp_path / "truth.csv")
    (tmp_path / "found.csv").write_text(text)
    done = command("evaluate", "truth.csv", "found.csv")
    assert done.returncode == 1
    assert done.stderr.startswith(f"pitchspot: found.csv: {message}")
    assert done.stderr.count("\n") == 1
