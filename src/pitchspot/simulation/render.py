"""The one renderer: a match, a look and a camera -> frames, whole or cropped, grey or in colour."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pitchspot.simulation import capsules, figures
from pitchspot.simulation.camera import Camera, Fisheye
from pitchspot.simulation.look import Extras, Look
from pitchspot.simulation.match import PEOPLE, Match
from pitchspot.simulation.stadium import paint_stadium, shades

WIDESCREEN = 16 / 9
Size = tuple[int, int]


@dataclass(frozen=True)
class Film:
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
        pixel = self.camera.project(self.matrices(np.array([time]))[0], np.asarray(point))
        return self._lens.bent(pixel) if self.camera.barrel else pixel

    @property
    def _lens(self) -> Fisheye:
        middle = np.subtract(self.size, 1) / 2
        return Fisheye(middle, np.hypot(*middle), self.camera.barrel)

    @cached_property
    def _fisheye(self) -> np.ndarray:
        """For each pixel, the column and row that a lens with straight lines would show it at."""
        bent = self._lens.bent(np.indices(self.size).T, undo=True)
        return np.ascontiguousarray(np.moveaxis(bent, 2, 0), np.float32)

    def render(self, times: np.ndarray, colour: bool = True) -> np.ndarray:
        """Whole frames, (times, height, width, 3 or 1) uint8. `times` should span a second or less."""
        matrices = self.matrices(times)
        frames = self.backdrop(matrices, self.size, 3 if colour else 1)
        self.populate(frames, matrices, times)
        for frame in frames:
            if self.camera.barrel:
                columns, rows = self._fisheye
                frame[:] = cv2.remap(frame, columns, rows, cv2.INTER_LINEAR).reshape(frame.shape)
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
        """Draw the people, the ball and the props over `frames`."""
        look, channels = self.look, frames.shape[3]
        casts = [Extras(self.match, np.zeros(3), look.kits, look.builds, has_ball=True), *look.extras]
        kits, ball = [shades(cast.kits, channels) for cast in casts], shades(look.ball, channels)
        squeeze = self.aspect * self.size[1] / self.size[0]
        focals = np.linalg.norm(np.cross(matrices[:, 1], matrices[:, 2]), axis=1)
        placed = np.concatenate([matrices, -(matrices @ self.camera.position)[..., None]], axis=2)
        props = self._props_in_sight(matrices[len(matrices) // 2], frames.shape[2:0:-1], channels)
        scene = np.empty((len(props) + len(casts) * (PEOPLE * len(figures.PARTS) + 1), capsules.COLUMNS))
        scene[: len(props)] = props
        for frame, matrix, focal, time in zip(frames, placed, focals, times, strict=True):
            count = len(props)
            for (match, offset, _, builds, has_ball), kit in zip(casts, kits, strict=True):
                bodies = match.people, match.moves, match.animation, match.ball, offset
                dress = look.shutter, kit, builds
                count += figures.add_people(scene[count:], frame, matrix, focal, *bodies, time, *dress)
                if has_ball:
                    shape = look.ball_size, look.ball_length, ball
                    figures.add_ball(scene[count], match.ball, offset, time, look.shutter, *shape)
                    count += 1
            lighting = look.ground, look.lights, look.relief
            figures.draw_scene(scene[:count], frame, matrix, focal, squeeze, *lighting, look.photos)

    def _props_in_sight(self, matrix: np.ndarray, size: tuple[int, ...], channels: int) -> np.ndarray:
        """As capsules. The camera may pan by half of `size` either way."""
        ends = self.camera.project(matrix, self.look.props[:, :6].reshape(-1, 2, 3)) / size
        props = self.look.props[((ends.max(axis=1) > -0.5) & (ends.min(axis=1) < 1.5)).all(axis=1)]
        rows = np.zeros((len(props), capsules.COLUMNS))
        rows[:, :6], rows[:, [capsules.START_RADIUS, capsules.END_RADIUS]] = props[:, :6], props[:, 6:7]
        rows[:, capsules.COLOUR : capsules.COLOUR + channels] = shades(props[:, 7:], channels)
        return rows


def moved(by: np.ndarray) -> np.ndarray:
    """The homography that adds `by` to a pixel."""
    return np.array([[1.0, 0, by[0]], [0, 1, by[1]], [0, 0, 1]])
