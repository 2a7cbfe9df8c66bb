"""What an E2E-Spot model is, without PyTorch: its settings and where its clips start."""

from dataclasses import dataclass

from pitchspot.models.config_checks import check_spotter

BACKBONES = {"regnet-gsm": "regnety_008.pycls_in1k", "b2-gsm": "efficientnet_b2.ra_in1k"}
OVERHANG = 5  # steps by which a clip may reach past either end of a video; those frames are blank


@dataclass(frozen=True)
class E2EConfig:
    """The defaults are the paper's, but for `centre_crop`, which hides 44% of the picture's width."""

    architecture: str = "b2-gsm"
    classes: tuple[str, ...] = ("PASS", "DRIVE")
    width: int = 398
    height: int = 224
    steps: int = 100  # frames in a clip
    stride: int = 1  # a clip takes every `stride`-th frame
    overlap: float = 0.5  # the share of its steps that a clip has in common with the next, at inference
    centre_crop: bool = False  # at inference, see only the square in the middle
    fps: float = 25.0
    focus: int = 0  # if not 0, training and inference both keep to a square of this side in the middle

    def __post_init__(self) -> None:
        check_spotter(self, BACKBONES, width=(32, 1920), height=(32, 1920), steps=(4, 500), stride=(1, 25))
        if not 0 <= self.overlap < 1:
            raise ValueError("overlap must be at least 0 and below 1")
        side = min(self.width, self.height)
        if not isinstance(self.focus, int) or (self.focus and not 32 <= self.focus <= side):
            raise ValueError(f"focus must be from 32 to the picture's shorter side, {side}")

    @property
    def hop(self) -> int:
        """Steps from the start of one clip to the start of the next, at inference."""
        return max(1, round(self.steps * (1 - self.overlap)))

    @property
    def overhang(self) -> int:
        """`OVERHANG`, but never so much that a short clip is mostly blank."""
        return min(OVERHANG, self.steps // 4)
