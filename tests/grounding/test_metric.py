import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.errors import FormatError
from pitchspot.formats.cameras import Answer, CameraScene, Link, read_scenes, write_answers, write_scenes
from pitchspot.metrics.grounding import Case, average_map, average_recall, evaluate_grounding

GAME = "league/2020/A - B"
GOAL = Link("Goal", 1, 725.64, 725)
SCENES = [
    CameraScene(1, 0.0, 740.12, 740, "Main camera center", "logo", False, None),
    CameraScene(1, 740.12, 749.4, 749, "Main behind the goal", "logo", True, GOAL),
    CameraScene(2, 0.0, 50.0, 50, "Main camera center", "abrupt", False, None),
    CameraScene(2, 50.0, 58.0, 58, "Main camera left", "logo", True, Link("Foul", 2, 31.2, 31)),
]
ANSWERS = [Answer(1, 740, 749, [(725.5, 0.9)]), Answer(2, 50, 58, [(31.0, 0.8)])]


@pytest.fixture
def truth(tmp_path):
    write_scenes(tmp_path / "truth", {GAME: SCENES})
    return tmp_path / "truth"


@pytest.mark.parametrize("metric", ["grounding-tight", "grounding-loose"])
def test_every_conformance_case(shared, metric):
    cases = sorted((shared / "conformance" / metric).iterdir())
    expected = {case.name: json.loads((case / "expected.json").read_text())["score"] for case in cases}
    scores = {case.name: evaluate_grounding(case / "truth", case / "predictions", metric) for case in cases}
    assert cases
    assert scores == pytest.approx(expected, abs=1e-9, rel=0)


def test_shots_survive_writing(truth):
    assert read_scenes(truth) == {GAME: SCENES}


@pytest.mark.parametrize("name", ["folder", "results.zip", "one.json"])
def test_exact_answers_score_one_in_any_container(truth, tmp_path, name):
    write_answers(tmp_path / name, {GAME: ANSWERS})
    assert evaluate_grounding(truth, tmp_path / name, "grounding-tight") == 1


def test_an_omitted_replay_is_missed(truth, tmp_path, cli):
    write_answers(tmp_path / "out", {GAME: ANSWERS[:1]})
    done = cli("evaluate", truth, tmp_path / "out", "--metric", "grounding-loose", "--json")
    assert json.loads(done.stdout)["score"] == pytest.approx(6 / 11)


def test_a_weak_guess_on_the_same_frame_does_not_hide_the_best(truth, tmp_path):
    first = ANSWERS[0]._replace(detections=[(725.5, 0.9), (700.0, 0.5), (725.6, 0.1)])
    write_answers(tmp_path / "out", {GAME: [first, ANSWERS[1]]})
    assert evaluate_grounding(truth, tmp_path / "out", "grounding-tight") == 1


def test_suppression_is_lopsided():
    after = average_map([Case(GOAL, [(720.0, 0.9), (725.0, 0.5)])], "loose")
    before = average_map([Case(GOAL, [(730.0, 0.9), (725.0, 0.5)])], "loose")
    assert after == before == pytest.approx((0.5 * 0.5 + 10.5) / 11)
    # At a width of 2 s, only a guess 1 s after the best survives it, as a false alarm above the second hit.
    other = Case(GOAL, [(725.0, 0.1)])
    scores = [average_map([Case(GOAL, [(725.0, 0.9), (time, 0.5)]), other]) for time in (724.0, 726.0)]
    assert scores[0] > scores[1]


def test_recall_by_rank_and_overlap():
    exact_second = Case(GOAL, [(700.0, 0.9), (GOAL.time, 0.5)])
    half_a_second_off = Case(GOAL, [(GOAL.time + 0.5, 0.9)])  # an IoU of 0.71 passes five thresholds of ten
    recall = average_recall([exact_second, half_a_second_off])
    assert recall == pytest.approx({"AR@1": 0.25, "AR@5": 0.75, "AUC": 0.745})


@given(st.lists(st.tuples(st.floats(0, 800), st.floats(0, 1)), max_size=12))
def test_scores_are_shares_and_recall_grows_with_guesses(detections):
    cases = [Case(GOAL, detections)]
    recall = average_recall(cases)
    assert 0 <= average_map(cases) <= 1
    assert 0 <= recall["AR@1"] <= recall["AR@5"] <= 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"predictions": []}, "no list of 'Replays'"),
        ({"Replays": [{"half": 1, "start": 740, "end": 749}]}, "entry 1: has no 'detection'"),
        ({"Replays": [{"half": 1, "start": 1, "end": 2, "detection": [{"time": "soon"}]}]}, "not a number"),
    ],
)
def test_a_bad_prediction_file_is_named(truth, tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(json.dumps(content))
    with pytest.raises(FormatError, match=f"bad.json.*{cause}"):
        evaluate_grounding(truth, tmp_path / "bad.json", "grounding-tight")


def test_predictions_for_other_games_are_refused(truth, tmp_path):
    write_answers(tmp_path / "out", {"league/2020/C - D": ANSWERS})
    with pytest.raises(FormatError, match="none of its games"):
        evaluate_grounding(truth, tmp_path / "out", "grounding-tight")
