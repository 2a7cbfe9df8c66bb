import numpy as np
import pytest

from pitchspot.errors import FormatError
from pitchspot.simulation import simulate_match
from pitchspot.simulation.animation import act, animate
from pitchspot.simulation.match import PLAYERS, Move
from pitchspot.simulation.motion import load_motion
from pitchspot.simulation.pose import ANKLE, HAND, HEAD, HIP, JOINTS, KNEE, TOE, pose

# The left thigh swings forward by a right angle, and the right arm is held straight up.
KICK = """player,0,0,0,0,40,0,-0.8,0
body,0,0,0,0,1,40,0,0,0,1
left_thigh,0,0,0,0,1,40,-0.707107,0,0,0.707107
right_shoulder,0,1,0,0,0
extension,football,20,0.1,-1.0,0.11
<balldirection>
 0,-1,0
</balldirection>
<type>
 shortpass
</type>
"""


def joints_at(match, person, time):
    joints = np.empty((JOINTS, 3))
    pose(match.people, match.moves, tuple(match.ball_at(time)), person, time, joints)
    act(match.animation, match.people, match.moves, person, time, joints)
    return joints


def passers(match):
    for contact in match.contacts:
        if contact.kind == "pass":
            people = match.people[match.tick(contact.time), :PLAYERS]
            moves = match.moves[people[:, 6].astype(int)]
            for person in np.flatnonzero((moves[:, 0] == contact.time) & (moves[:, 1] == Move.KICK)):
                yield contact, joints_at(match, int(person), contact.time)


def test_an_animation_becomes_joints_and_their_mirror_image(tmp_path):
    (tmp_path / "kick.anim").write_text(KICK)
    clip, mirrored = load_motion(tmp_path).clips
    assert (clip.move, clip.moment, len(clip.poses)) == (Move.KICK, 10, 21)
    assert clip.poses[-1, KNEE] - clip.poses[-1, HIP] == pytest.approx([0, -0.42, 0], abs=1e-4)
    assert mirrored.poses[-1, KNEE + 1] - mirrored.poses[-1, HIP + 1] == pytest.approx([0, 0.42, 0], abs=1e-4)
    assert mirrored.direction == 1j


def test_passers_act_the_animation(tmp_path):
    (tmp_path / "kick.anim").write_text(KICK)
    plain = simulate_match(1, 60)
    acted = animate(plain, load_motion(tmp_path), np.random.default_rng(0))
    raised = [
        np.mean([j[HAND:, 2].max() > j[HEAD, 2] for _, j in passers(match)]) for match in (plain, acted)
    ]
    assert raised[0] == 0
    assert raised[1] > 0.6


def test_real_animations_put_a_foot_to_the_ball(shared):
    motion = load_motion(shared / "motion")
    assert {clip.move for clip in motion.clips} == set(Move)
    assert len(motion.strides) >= 6
    match = animate(simulate_match(2, 120), motion, np.random.default_rng(0))
    gaps = [np.linalg.norm(j[ANKLE : TOE + 2] - c.point, axis=1).min() for c, j in passers(match)]
    assert np.median(gaps) < 0.25


@pytest.mark.parametrize(
    ("name", "text"), [("a.anim", "player,0,0"), ("a.anim", KICK.replace("40", "4e9")), ("a.npz", "no")]
)
def test_a_bad_file_is_named(tmp_path, name, text):
    with pytest.raises(FormatError, match=r"\.anim or \.npz files"):
        load_motion(tmp_path)
    (tmp_path / name).write_text(text)
    with pytest.raises(FormatError, match=f"{name}: not an animation"):
        load_motion(tmp_path)


def test_a_small_take_that_unpacks_past_the_limit_is_refused(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", xyz=np.zeros((50_000, 17, 3)))
    with pytest.raises(FormatError, match=r"a\.npz: unpacks to more than the limit of 16 MiB"):
        load_motion(tmp_path)
