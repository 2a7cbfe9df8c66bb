"""Each side's passes, shots and thirds on a drawn pitch. Places are in metres, and paths are SVG's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pitchspot.classes import PASSES
from pitchspot.pitch.ends import attacks_right
from pitchspot.pitch.markings import BETWEEN_AREAS, CIRCLES, LENGTH, RADIUS, STRAIGHTS, WIDTH
from pitchspot.reporting.match import Match

MARGIN = 3.0  # that is drawn round the lines
_GOAL = (7.32, 1.8)  # its width, and how deep it is drawn
_HEAD = 1.6 * np.exp(0.4j * np.array([-1, 1]))  # an arrow's two barbs
_PLACES = ["pitch_x", "pitch_y", "end_pitch_x", "end_pitch_y"]


@dataclass(frozen=True)
class SideMaps:
    """With `turned`, the side attacks to the right throughout. Otherwise all is as the camera sees it."""

    team: str
    turned: bool
    passes: pd.DataFrame  # those that have a place
    shots: pd.DataFrame
    pass_count: int  # with a place or without
    shot_count: int
    undirected: bool  # whether some with a place are left out, for want of the way that the side played

    @property
    def thirds(self) -> list[tuple[str, int]]:
        """From the left, each third's name and how many passes were played from it."""
        names = ("Own", "Middle", "Final") if self.turned else ("Left", "Middle", "Right")
        counts = np.histogram(self.passes["pitch_x"].clip(0, LENGTH), 3, (0, LENGTH))[0]
        return list(zip(names, counts.tolist(), strict=True))


def side_maps(match: Match) -> list[SideMaps]:
    """One for each team, or one for everybody; none if no pass or shot has a place."""
    table = match.table.assign(right=attacks_right(match.table))
    for (period, _), right in table.groupby(["period", "team"])["right"]:
        if match.periods[period].half and right.nunique() == 1:  # nobody changes ends within a half
            table.loc[right.index, "right"] = right.max()
    table = table[table["kind"].isin([*PASSES, "shot"])]
    maps = [_side(team, table[table["team"] == team] if team else table) for team in match.teams or [""]]
    return maps if any(len(side.passes) + len(side.shots) for side in maps) else []


def _side(team: str, kicks: pd.DataFrame) -> SideMaps:
    placed = kicks.dropna(subset=_PLACES[:2])
    turned = bool(team) and placed["right"].notna().mean() >= 0.5
    undirected = turned and placed["right"].isna().any()
    if turned:
        placed = placed.dropna(subset="right")
    places, far_corner = placed[_PLACES].to_numpy(), np.array([LENGTH, WIDTH] * 2)
    places = np.where(turned & (placed[["right"]].to_numpy() == 0), far_corner - places, places)
    placed = placed.assign(**dict(zip(_PLACES, places.clip(-MARGIN, far_corner + MARGIN).T, strict=True)))
    is_shot, shot_count = placed["kind"] == "shot", int((kicks["kind"] == "shot").sum())
    return SideMaps(
        team, turned, placed[~is_shot], placed[is_shot], len(kicks) - shot_count, shot_count, undirected
    )


def arrows(passes: pd.DataFrame) -> list[str]:
    """A path for each pass, from where it was played to where it arrived. It is a dot if that is unknown."""
    paths = []
    for x, y, end_x, end_y in passes[_PLACES].to_numpy():
        start, end = complex(x, y), complex(end_x, end_y)
        paths.append(f"M{x:.1f} {y - 0.3:.1f}a.3 .3 0 1 0 .01 0")
        if abs(end - start) > 0.5:
            left, right = end - _HEAD * (end - start) / abs(end - start)
            paths[-1] += _line(start, end) + _line(left, end, right)
    return paths


def pitch_lines() -> str:
    lines = [_line(complex(x, y), complex(to_x, to_y)) for x, y, to_x, to_y in STRAIGHTS]
    for centre in CIRCLES:
        ring = complex(centre, WIDTH / 2) + RADIUS * np.exp(1j * np.linspace(0, 2 * np.pi, 241))
        ring = np.roll(ring, 120 * int(centre < LENGTH / 2))  # so that its marked part is in one piece
        lines.append(_line(*ring[(ring.real > BETWEEN_AREAS[0]) & (ring.real < BETWEEN_AREAS[1])]))
    for goal_line, back in ((0, -_GOAL[1]), (LENGTH, LENGTH + _GOAL[1])):
        lines.append(f"M{goal_line:g} {(WIDTH - _GOAL[0]) / 2:g}H{back:g}v{_GOAL[0]}H{goal_line:g}")
    return "".join(lines)


def _line(*points: complex) -> str:
    return "M" + "L".join(f"{point.real:.1f} {point.imag:.1f}" for point in points)
