import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitchspot import Events
from pitchspot.postprocess.events import events_of, margin_of
from pitchspot.postprocess.stream import follow_events
from pitchspot.scores import Scores

CLASSES = "challenge", "play", "shot"
TIMES = np.arange(200) / 25
GOAL_X = 0.9


def bump(time, height=0.9):
    return height * np.clip(1 - np.abs(TIMES - time) / 0.22, 0, 1)


def kicked(path, kicks=(3.0,), goal=0.95, challenge=0.0):
    """Scores in which the model calls every kick a pass. `path` gives the ball's x at some times."""
    ball = np.column_stack([np.full(200, 0.9), np.interp(TIMES, *zip(*path, strict=True)), np.full(200, 0.5)])
    curves = np.column_stack([bump(3.0, challenge), sum(map(bump, kicks)), np.zeros(200)])
    maps = {"ball": ball.astype(np.float32), "goal": np.tile(np.float32([goal, GOAL_X, 0.5]), (200, 1))}
    return Scores("match", CLASSES, 25, curves, np.repeat(ball[:, None, 1:], 3, 1), auxiliary=maps)


def listed(scores):
    return [(round(e.time, 1), e.event) for e in events_of(scores, 0.5).table.itertuples()]


ON_TARGET = [(3, 0.5), (3.8, GOAL_X)]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        pytest.param(kicked(ON_TARGET), [(3, "shot")], id="to the goal"),
        pytest.param(kicked(ON_TARGET, goal=0.05), [(3, "play")], id="no goal in sight"),
        pytest.param(kicked([(3, 0.5), (3.8, 0.75)]), [(3, "play")], id="short of the goal"),
        pytest.param(kicked([(3, 0.5), (6, GOAL_X)]), [(3, "play")], id="rolled back"),
        pytest.param(kicked([(3, 0.87), (4, 0.5)]), [(3, "play")], id="by the keeper"),
        pytest.param(
            kicked([(3, 0.5), (3.6, 0.7), (4, GOAL_X)], (3, 3.6)), [(3, "play"), (3.6, "shot")], id="cut back"
        ),
    ],
)
def test_a_kick_is_a_shot_if_the_ball_runs_on_to_the_goal(scores, expected):
    assert listed(scores) == expected


def test_a_doubtful_kick_is_surer_for_reaching_the_goal():
    scores = kicked(ON_TARGET)
    scores.probabilities /= 3
    assert listed(scores) == [(3, "shot")]


def test_a_shots_arrival_is_not_a_second_shot():
    scores = kicked(ON_TARGET)
    scores.probabilities[:, 2] = bump(3, 0.9) + bump(3.8, 0.6)
    assert listed(scores) == [(3, "shot")]


def test_a_shot_keeps_the_place_of_its_kick_and_leaves_the_scores_alone():
    scores = kicked(ON_TARGET)
    scores.positions[:, 2] = 0.1
    assert events_of(scores, 0.5).table["x"].tolist() == pytest.approx([0.5])
    assert not scores.probabilities[:, 2].any()


def test_weights_without_a_goal_map_keep_their_passes():
    assert listed(kicked(ON_TARGET).without(["goal"])) == [(3, "play")]


def test_the_margin_round_a_kick_is_enough_to_tell_it():
    margin = margin_of(CLASSES)
    assert listed(kicked([(3, 0.3), (4.2, GOAL_X)]).between(3 - margin, 3 + margin)) == [(3, "shot")]


def test_a_challenge_does_not_wait_for_the_shot_beside_it():
    scores = kicked(ON_TARGET, challenge=0.8)
    found = follow_events((scores.between(*span) for span in ((0, 4.3), (4.3, 8))), 0.5)
    assert [one.table["event"].tolist() for one in found] == [["challenge"], ["shot"]]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), step=st.integers(1, 40))
def test_parts_give_the_shots_of_the_whole(seed, step):
    rng = np.random.default_rng(seed)
    path = list(zip(np.arange(0, 8, 0.5), rng.uniform(0.5, 1, 16), strict=True))
    scores = kicked(path, np.arange(0.5, 8, 1.3) + rng.uniform(-0.3, 0.3, 6))
    parts = [scores.between(row / 25, (row + step) / 25) for row in range(0, 200, step)]
    followed = Events.concat(follow_events(parts, 0.05)).sorted().table
    whole = events_of(scores, 0.05).table
    assert followed["event"].tolist() == whole["event"].tolist()
    assert followed[["time", "score"]].to_numpy() == pytest.approx(whole[["time", "score"]].to_numpy())


def test_the_way_to_the_goal_is_measured_in_the_pictures_own_shape(tmp_path):

    scores = kicked([(3, 0.4), (3.8, GOAL_X - 0.08)])
    assert listed(scores) == [(3, "play")]
    scores.aspect = 9 / 16
    scores.between(0, 7).save(tmp_path / "upright.npz")
    assert listed(Scores.load(tmp_path / "upright.npz")) == [(3, "shot")]
