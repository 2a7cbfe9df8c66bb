"""The part of a picture that lies inside its black bars. Models see that part, and users the whole."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd


class Crop(NamedTuple):
    """In shares of the whole picture."""

    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0

    def outward(self, places: ArrayLike) -> NDArray[np.float64]:
        """(..., 2): x and y from shares of this part to shares of the whole."""
        return np.asarray(np.multiply(places, self[2:]) + self[:2])

    def inward(self, places: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.subtract(places, self[:2]) / self[2:])

    def table_outward(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """Events or a ball's track, with every place in the picture moved `outward`."""
        pairs = [pair for pair in (["x", "y"], ["end_x", "end_y"]) if pair[0] in table and self != UNCROPPED]
        moved = (zip(pair, self.outward(table[pair].to_numpy(float)).T, strict=True) for pair in pairs)
        return table.assign(**{name: values for pair in moved for name, values in pair})

    def before_turns(self, turns: int) -> "Crop":
        """The same part, in the picture as it was before these quarter turns anticlockwise."""
        left, top, width, height = self
        for _ in range(turns):
            left, top, width, height = 1 - top - height, left, height, width
        return Crop(left, top, width, height)

    def slices(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Its rows and columns in an array. Both begin even, which keeps the order of fields."""
        spans = (self.top, self.height, shape[0]), (self.left, self.width, shape[1])
        rows, columns = (slice(2 * round(at * of / 2), round((at + length) * of)) for at, length, of in spans)
        return rows, columns


UNCROPPED = Crop()
