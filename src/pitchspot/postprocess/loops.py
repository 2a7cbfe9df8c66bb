"""The compiled loops of peak picking. Importing this loads numba, which `peaks` does in the background."""

import numpy as np
from numpy.typing import NDArray

from pitchspot.compiled import compiled

NOTHING, UNKNOWN = np.float32(-1), np.float32(-2)  # a row beyond the video, and one that was not scored
TIMING_LEVEL = np.float32(0.7)  # of a peak's height

SAME_PLACE = np.float32(0.06)  # of the picture's width and height


@compiled
def pick_peaks(
    curve: NDArray[np.float32],
    radius: int,
    min_score: float,
    rows: NDArray[np.int64],
    centres: NDArray[np.float64],
) -> int:
    """Fill in each peak's row and fractional row, and return their number. `curve` is padded by `radius`.

    A peak has nothing higher within the radius. A plateau is one peak, and of equal peaks the earliest is
    kept. One that touches unscored time may be a slope, and is left out. A peak's centre is half way between
    the points where its two sides fall to one level.
    """
    count, free_from, last, end = 0, 0, radius - 1, len(curve) - radius
    while last + 1 < end:
        first = last = last + 1
        height = curve[first]
        while last + 1 < end and curve[last + 1] == height:
            last += 1
        if not (height > 0 and height >= min_score) or first < free_from:
            continue
        if curve[first - 1] == UNKNOWN or curve[last + 1] == UNKNOWN:
            continue
        reach = 1
        while reach <= radius and curve[first - reach] <= height and curve[last + reach] <= height:
            reach += 1
        if reach <= radius:
            continue

        level = TIMING_LEVEL * height
        for edge, step in ((first, -1), (last, 1)):
            lowest, reach = height, 1
            while reach <= radius and curve[edge + step * reach] >= 0:
                if curve[edge + step * reach] < lowest:
                    lowest = curve[edge + step * reach]
                reach += 1
            if lowest > level:
                level = lowest
        crossings = 0.0
        for row, step in ((first, -1), (last, 1)):
            while curve[row] > level:
                row += step
            crossings += row
            if level < height:
                crossings -= step * ((level - curve[row]) / (curve[row - step] - curve[row]))

        rows[count], centres[count] = (first + last) // 2 - radius, crossings / 2 - radius
        count, free_from = count + 1, last + radius + 1
    return count


@compiled
def keep_strongest(
    order: NDArray[np.int64],
    rows: NDArray[np.int64],
    classes: NDArray[np.int64],
    heights: NDArray[np.float64],
    places: NDArray[np.float32],
    reach: float,
    kept: NDArray[np.bool_],
) -> None:
    """Clear `kept` for each peak with a stronger one of another class at its place, within `reach` rows.

    `order` lists the peaks that take part, by row.
    """
    for number in range(len(order)):
        one = order[number]
        for later in range(number + 1, len(order)):
            other = order[later]
            if rows[other] - rows[one] > reach:
                break
            across, down = places[one, 0] - places[other, 0], places[one, 1] - places[other, 1]
            if classes[one] != classes[other] and abs(across) <= SAME_PLACE and abs(down) <= SAME_PLACE:
                kept[one if heights[one] < heights[other] else other] = False
