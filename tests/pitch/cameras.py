"""Cameras with a known view of the pitch."""

import numpy as np

from pitchspot.pitch.markings import project


def camera(aim=(52.5, 30), place=(52.5, 100, 18), focal=1.4):
    """The homography from metres to shares of a 16:9 picture, for a level camera."""
    place = np.array([place[0], -place[1], place[2]])  # y runs towards the camera, so this is right-handed
    ahead = np.array([aim[0], -aim[1], 0.0]) - place
    ahead /= np.linalg.norm(ahead)
    right = np.array([ahead[1], -ahead[0], 0]) / np.hypot(*ahead[:2])
    rows = np.stack([focal * right + ahead / 2, focal * 16 / 9 * np.cross(ahead, right) + ahead / 2, ahead])
    return rows @ np.column_stack([(1, 0, 0), (0, -1, 0), -place])


def view_of(from_pitch):
    return np.column_stack([np.linalg.inv(from_pitch), np.zeros((3, 2))])


def shown(from_pitch, places, bend=0.0):
    """Shares of the picture, through a lens of the division model."""
    straight = project(from_pitch, places) - 0.5
    squares = straight[:, :1] ** 2 + (straight[:, 1:] * 9 / 16) ** 2
    return 0.5 + 2 * straight / (1 + np.sqrt(1 + 4 * bend * squares))
