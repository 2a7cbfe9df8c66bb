"""Recorded movement: football animations (`.anim`) and captured takes (`.npz`), as clips of our joints.

A clip is (ticks, JOINTS, 3) in metres with z up. Places and directions on the grass are complex numbers.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from pitchspot.errors import FormatError
from pitchspot.files import open_arrays
from pitchspot.simulation.match import BALL_RADIUS, RATE, Move
from pitchspot.simulation.pose import ANKLE, ELBOW, HAND, HEAD, HIP, JOINTS, KNEE, NECK, PELVIS, SHOULDER, TOE

PHASES = 32  # poses to a stride
MAX_FILES, MAX_FILE_BYTES, MAX_SECONDS = 5000, 2**24, 60
_ANIM_RATE = 100
_MIRRORED = np.array([0, 1, 2, *(HIP + (np.arange(JOINTS - HIP) ^ 1))])
# The animations' bones, which face -y, at our body's proportions: parent, offset from it, and our joint.
_BONES: dict[str, tuple[str, tuple[float, float, float], int | None]] = {
    "body": ("player", (0, 0, 0.96), PELVIS),
    "middle": ("body", (0, 0, 0.12), None),
    "neck": ("middle", (0, -0.02, 0.46), NECK),
    "head": ("neck", (0, -0.03, 0.17), HEAD),
}
for _index, (_side, _x) in enumerate((("left", 1), ("right", -1))):
    _BONES |= {
        f"{_side}_shoulder": ("middle", (0.19 * _x, 0, 0.4), SHOULDER + _index),
        f"{_side}_elbow": (f"{_side}_shoulder", (0, 0, -0.3), ELBOW + _index),
        f"{_side}_hand": (f"{_side}_elbow", (0, 0, -0.3), HAND + _index),
        f"{_side}_thigh": ("body", (0.09 * _x, 0, -0.01), HIP + _index),
        f"{_side}_knee": (f"{_side}_thigh", (0, 0, -0.42), KNEE + _index),
        f"{_side}_ankle": (f"{_side}_knee", (0, -0.02, -0.44), ANKLE + _index),
        f"{_side}_toe": (f"{_side}_ankle", (0, -0.16, -0.04), TOE + _index),
    }
_CAPTURED = ["Hips", "Neck1", "Head"] + [
    side + name
    for name in ("UpLeg", "Leg", "Foot", "ToeEnd", "Arm", "ForeArm", "FingerBase")
    for side in ("Left", "Right")
]
_MOVE_OF_TYPE = {
    "trap": Move.TOUCH,
    "ballcontrol": Move.TOUCH,
    "interfere": Move.LUNGE,
    "sliding": Move.SLIDE,
}


@dataclass(frozen=True)
class Clip:
    move: Move
    poses: np.ndarray
    moment: int  # the tick of its contact
    ball: np.ndarray | None = None  # where the ball is then
    direction: complex = 0  # and which way it leaves, if that is known

    def mirrored(self) -> "Clip":
        ball = None if self.ball is None else self.ball * (1, -1, 1)
        return replace(self, poses=_mirror(self.poses), ball=ball, direction=self.direction.conjugate())


@dataclass(frozen=True, eq=False)
class Motion:
    clips: list[Clip]
    strides: np.ndarray  # (n, PHASES, JOINTS, 3): running on the spot towards +x, in the phase of `pose`


def flat(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


@lru_cache(maxsize=1)
def load_motion(folder: Path) -> Motion:
    """Every clip below `folder`, and its mirror image."""
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".anim", ".npz"))
    if not 0 < len(paths) <= MAX_FILES:
        raise FormatError(f"{folder}: must hold from 1 to {MAX_FILES} .anim or .npz files")
    clips: list[Clip] = []
    for path in paths:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FormatError(f"{path}: is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        try:
            clips += _read_animation(path) if path.suffix.lower() == ".anim" else _read_take(path)
        except (ValueError, KeyError, IndexError, zipfile.BadZipFile) as error:
            raise FormatError(f"{path}: not an animation or a captured take ({error})") from error
    strides = [stride for clip in clips if clip.move == Move.WAVE for stride in _stride(clip.poses)]
    shape = len(strides), PHASES, JOINTS, 3
    return Motion(clips + [clip.mirrored() for clip in clips], np.array(strides, np.float32).reshape(shape))


def _mirror(poses: np.ndarray) -> np.ndarray:
    return poses[:, _MIRRORED] * (1, -1, 1)


def _resample(times: np.ndarray, at: np.ndarray, values: np.ndarray) -> np.ndarray:
    columns = values.reshape(len(values), -1).T
    return np.column_stack([np.interp(at, times, c) for c in columns]).reshape(len(at), *values.shape[1:])


def _ticks(seconds: float) -> np.ndarray:
    if not 0.1 <= seconds <= MAX_SECONDS:
        raise ValueError(f"it must last from 0.1 to {MAX_SECONDS} s")
    return np.arange(int(seconds * RATE) + 1) / RATE


def _rotations(keys: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Keys of frame, x, y, z and w -> a rotation matrix for each frame of `at`."""
    quaternions = keys[:, 1:].copy()
    quaternions[1:] *= np.cumprod(np.copysign(1, (quaternions[1:] * quaternions[:-1]).sum(1)))[:, None]
    quaternions = _resample(keys[:, 0], at, quaternions)
    quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
    cross = np.cross(np.eye(3), quaternions[:, None, :3])
    return np.eye(3) + 2 * quaternions[:, 3, None, None] * cross + 2 * cross @ cross


def _read_animation(path: Path) -> Iterator[Clip]:
    text = path.read_text("utf-8-sig")
    lines = (line.strip().rstrip(",").split(",") for line in text.partition("<")[0].splitlines())
    rows = {name: values for name, *values in lines}
    tags = dict(re.findall(r"<(\w+)>\s*([^<]*?)\s*</", text))
    keys = {name: np.array(rows[name], float).reshape(-1, 5) for name in _BONES if name in rows}
    route = np.array(rows["player"], float).reshape(-1, 4)
    at = _ticks(max(route[-1, 0], keys["body"][-1, 0]) / _ANIM_RATE) * _ANIM_RATE
    places, turns = {"player": _resample(route[:, 0], at, route[:, 1:])}, {"player": np.eye(3)}
    poses = np.empty((len(at), JOINTS, 3))
    for name, (parent, offset, joint) in _BONES.items():
        places[name] = places[parent] + turns[parent] @ offset
        turns[name] = turns[parent] @ _rotations(keys[name], at) if name in keys else turns[parent]
        if joint is not None:
            poses[:, joint] = places[name]
    kind, lying = tags["type"], poses[-1, PELVIS, 2] < 0.45
    if kind == "trip":
        yield Clip(Move.FALL if lying else Move.JOSTLE, poses, 2)
    elif "extension" not in rows:
        if "incoming_special_state" not in tags and "incoming_retain_state" not in tags:
            yield Clip(Move.WAVE, poses, len(poses) // 2)
    else:
        frame, *ball = map(float, rows["extension"][1:5])
        move = _MOVE_OF_TYPE.get(kind, Move.KICK)
        if kind == "deflect":
            move = Move.DIVE if lying else Move.HANDS
        elif "incoming_retain_state" in tags:
            move = Move.THROW
        elif lying or ball[2] > 1.1:
            move = Move.SLIDE if ball[2] < 0.5 else Move.DIVE if lying else Move.JUMP
        moment = min(round(frame / _ANIM_RATE * RATE), len(poses) - 1)
        direction = complex(flat(np.array(tags.get("balldirection", "0,0").split(","), float)))
        clip = Clip(move, poses, moment, np.array(ball), direction)
        yield clip
        if "lastditch" in tags and move in (Move.KICK, Move.TOUCH):
            yield replace(clip, move=Move.LUNGE, direction=0)


def _read_take(path: Path) -> Iterator[Clip]:
    """A take whose name has "kick" in it is a kick, struck when a toe is fastest."""
    with open_arrays(path, MAX_FILE_BYTES) as take:
        names, places = take["names"].tolist(), take["xyz"]
        times = np.arange(len(places)) / float(take["fps"])
    poses = _resample(
        times, _ticks(times[-1]), places[:, [names.index(n) for n in _CAPTURED]][..., [2, 0, 1]]
    )
    poses[..., 2] -= poses[:, TOE : TOE + 2, 2].min() - 0.02
    if "kick" not in path.stem.lower():
        yield Clip(Move.WAVE, poses, int(np.argmax(poses[:, PELVIS, 2])))
        return
    steps = np.diff(flat(poses[:, TOE : TOE + 2]), axis=0)
    moment, foot = map(int, np.unravel_index(np.argmax(np.abs(steps)), steps.shape))
    direction = steps[moment, foot] / abs(steps[moment, foot])
    ball = flat(poses[moment, TOE + foot]) + BALL_RADIUS * direction
    first = max(moment - RATE // 2, 0)
    point = np.array([ball.real, ball.imag, BALL_RADIUS])
    yield Clip(Move.KICK, poses[first : moment + RATE // 2], moment - first, point, direction)


def _stride(poses: np.ndarray) -> Iterator[np.ndarray]:
    """One stride, if the clip is a straight and steady run: a step of it, and that step's mirror image."""
    route = flat(poses[:, PELVIS])
    steps = np.diff(route) * RATE
    mean = steps.mean()
    if abs(mean) < 2.5 or np.abs(steps - mean).max() > 0.35 * abs(mean):
        return
    level = (flat(poses) - route[:, None]) * abs(mean) / mean
    poses = np.stack([level.real, level.imag, poses[..., 2]], -1)
    lead = poses[:, KNEE, 0] - poses[:, KNEE + 1, 0]  # `pose` has the left knee overtake at phase 0
    passes = np.flatnonzero(np.diff(lead > 0))
    first, last = (passes[0], passes[1]) if len(passes) > 1 else (0, len(poses) - 1)
    step = _resample(np.arange(len(poses)), np.linspace(first, last, PHASES // 2, endpoint=False), poses)
    stride = np.concatenate([step, _mirror(step)])
    lead = stride[:, KNEE, 0] - stride[:, KNEE + 1, 0]
    if lead.std() > 0.15:
        phase = np.angle(1j * np.fft.rfft(lead)[1])
        yield np.roll(stride, round(phase / (2 * np.pi) * PHASES), axis=0)
