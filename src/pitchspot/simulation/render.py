"""The one renderer: a match, a look and a camera -> frames, whole or cropped, grey or in colour."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from pitchspot.simulation import capsules, figures
from pitchspot.simulation.camera import Camera
from pitchspot.simulation.look import Look
from pitchspot.simulation.match import PEOPLE, Match
from pitchspot.simulation.stadium import paint_stadium, shades

WIDESCREEN = 16 / 9
Size = tuple[int, int]


@dataclass(frozen=True)
class Shot:
    """A camera's view of a match, in a picture of `size` pixels that is displayed at `aspect`."""

    match: Match
    look: Look
    camera: Camera
    size: Size
    aspect: float = WIDESCREEN

    def matrices(self, times: np.ndarray) -> np.ndarray:
        return self.camera.matrices(self.match, times, self.size, self.aspect)

    def locate(self, time: float, point: np.ndarray | tuple[float, float, float]) -> np.ndarray:
        """The pixel at which a world point appears."""
        return self.camera.project(self.matrices(np.array([time]))[0], np.asarray(point))

    def render(self, times: np.ndarray, colour: bool = True) -> np.ndarray:
        """Whole frames, (times, height, width, 3 or 1) uint8. `times` should span a second or less."""
        matrices = self.matrices(times)
        frames = self.backdrop(matrices, self.size, 3 if colour else 1)
        self.populate(frames, matrices, times)
        for frame in frames:
            frame[:] = cv2.GaussianBlur(frame, (3, 3), self.look.blur).reshape(frame.shape)
        return frames

    def backdrop(
        self,
        matrices: np.ndarray,
        size: Size,
        channels: int,
        plate: Callable[[Size], np.ndarray] | None = None,
    ) -> np.ndarray:
        """The empty stadium, or any picture that `plate` gives, painted once and moved with the camera."""
        middle = matrices[len(matrices) // 2]
        to_middle = middle @ np.linalg.inv(matrices)
        corners = to_middle @ np.array([[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]])
        places = corners[:, :2] / np.maximum(corners[:, 2:], 0.1)
        low = np.floor(np.maximum(places.min(axis=(0, 2)), np.negative(size))) - 1
        high = np.ceil(np.minimum(places.max(axis=(0, 2)), np.multiply(size, 2))) + 1
        shift, extent = moved(-low), (int(high[0] - low[0]), int(high[1] - low[1]))
        eye = self.camera.position
        picture = plate(extent) if plate else paint_stadium(self.look, eye, shift @ middle, extent, channels)
        frames = np.empty((len(matrices), size[1], size[0], channels), np.uint8)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for frame, homography in zip(frames, shift @ to_middle, strict=True):
            warped = cv2.warpPerspective(
                picture, homography, size, flags=flags, borderMode=cv2.BORDER_REFLECT
            )
            frame[:] = warped.reshape(frame.shape)
        return frames

    def populate(self, frames: np.ndarray, matrices: np.ndarray, times: np.ndarray) -> None:
        """Draw the people, the ball and the goals over `frames`."""
        match, look, channels = self.match, self.look, frames.shape[3]
        kits, ball = shades(look.kits, channels), shades(look.ball, channels)
        squeeze = self.aspect * self.size[1] / self.size[0]
        focals = np.linalg.norm(np.cross(matrices[:, 1], matrices[:, 2]), axis=1)
        placed = np.concatenate([matrices, -(matrices @ self.camera.position)[..., None]], axis=2)
        room = PEOPLE * len(figures.PARTS) + 1 + len(look.spare_balls) + len(figures.GOAL_FRAMES)
        bodies = match.people, match.moves, match.animation, match.ball
        scene, count = np.zeros((room, capsules.COLUMNS)), 0
        for frame, matrix, focal, time in zip(frames, placed, focals, times, strict=True):
            scene[:count] = 0
            count = figures.add_people(
                scene, frame, matrix, focal, *bodies, time, look.shutter, kits, look.builds
            )
            count = figures.add_things(
                scene, count, match.ball, time, look.shutter, look.ball_size, ball, look.spare_balls
            )
            nearness = -(scene[:count, :3] + scene[:count, 3:6]) @ matrix[2, :3]
            figures.draw_scene(
                scene,
                np.argsort(nearness),
                frame,
                matrix,
                focal,
                squeeze,
                look.lights,
                look.relief,
                look.photos,
            )


def moved(by: np.ndarray) -> np.ndarray:
    """The homography that adds `by` to a pixel."""
    return np.array([[1.0, 0, by[0]], [0, 1, by[1]], [0, 0, 1]])
