"""How each stretch of video is shown to the models."""

from typing import NamedTuple

from pitchspot.video.scaling import Size


class Framing(NamedTuple):
    """The picture at `size`, without its `top` rows."""

    size: Size
    top: int = 0

    @property
    def shape(self) -> Size:
        return self.size[0], self.size[1] - self.top
