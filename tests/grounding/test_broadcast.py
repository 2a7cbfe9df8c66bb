import numpy as np
import pytest

from pitchspot.formats import read_labels
from pitchspot.formats.soccernet import ACTION_CLASSES
from pitchspot.grounding import find_replays
from pitchspot.grounding.recordings import labelled_recordings
from pitchspot.simulation import Film, draw_camera, draw_look, simulate_match
from pitchspot.simulation.broadcast import Action, Programme, actions_of, write_broadcast


@pytest.fixture(scope="module")
def planned():
    actions = actions_of(simulate_match(0, 400))
    return actions, [Programme(actions, 400, 25, seed) for seed in range(8)]


def test_every_replay_shows_its_action_slowly_from_another_camera(planned):
    for programme in planned[1]:
        scenes = programme.scenes
        assert [scene.first for scene in scenes] + [400 * 25] == [0] + [scene.stop for scene in scenes]
        replays = [scene for scene in scenes if scene.action]
        assert replays
        for scene in replays:
            assert scene.camera is not None
            assert scene.speed < 1
            assert 0 <= scene.action.time - scene.begins < (scene.stop - scene.first) * scene.speed / 25


def test_every_search_span_holds_the_action_and_another(planned):
    actions, programmes = planned
    offsets = []
    for programme in programmes:
        times = np.array([programme.video_time(action.time) for action in actions])
        for scene in programme.labelled_scenes():
            if scene.link:
                searched = times[(times >= scene.start - 60) & (times < scene.start)]
                errors = np.abs(searched - scene.link.time)
                assert scene.link.label in ACTION_CLASSES
                assert errors.min() < 0.001 < 3 < errors.max()
                offsets.append(scene.start - scene.link.time)
    # No one offset, give or take the widest tight tolerance, answers many replays.
    assert max(np.mean(np.abs(np.subtract(offsets, guess)) <= 2.5) for guess in range(60)) < 0.35


def test_most_replays_are_of_shots_goals_and_fouls(planned):
    names = [scene.action.name for programme in planned[1] for scene in programme.scenes if scene.action]
    assert np.mean([name.startswith(("Shots", "Goal", "Foul")) for name in names]) > 0.7


def test_an_action_with_no_rival_is_not_replayed():
    assert Programme([Action(10, "Foul")], 60, 25, 0).wipes() == []


def test_a_written_game_has_true_labels_and_replays_that_can_be_found(tmp_path):
    rng = np.random.default_rng(1)
    live = Film(
        simulate_match(1, 40, opening="box"), draw_look(rng), draw_camera(rng, "broadcast"), (128, 72)
    )
    write_broadcast(tmp_path, "league/season/game", live, 1, fps=12.5)
    (recording,) = labelled_recordings(tmp_path)
    events = read_labels(tmp_path).events.table
    assert recording.links
    for _, link in recording.links:
        assert events["event"][np.isclose(events["time"], link.time, atol=0.002)].tolist() == [link.label]
    np.testing.assert_allclose(find_replays(recording.video), recording.replays, atol=0.2)
