"""A Video Swin Transformer that classifies clips; its pooled vector is a feature for replay grounding."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torchvision.models.video import Swin3D_T_Weights
from torchvision.models.video.swin_transformer import SwinTransformer3d

from pitchspot.errors import WeightsError

HEAD_WIDTH = 32  # channels to an attention head
MOTION_GAIN = 15.0
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class SwinConfig:
    """The defaults are torchvision's `swin3d_t`."""

    classes: tuple[str, ...]
    seconds: float  # the length of a clip
    frames: int = 32
    size: int = 224
    embedding: int = 96
    depths: tuple[int, ...] = (2, 2, 6, 2)

    def __post_init__(self) -> None:
        if not (0 < self.seconds <= 60 and 2 <= self.frames <= 256 and 16 <= self.size <= 1024):
            raise ValueError("a clip must be up to 60 s long, of 2 to 256 frames, and 16 to 1024 pixels wide")
        if self.embedding not in range(HEAD_WIDTH, 257, HEAD_WIDTH):
            raise ValueError(f"embedding must be a multiple of {HEAD_WIDTH}, up to 256")
        if not 2 <= len(self.depths) <= 4 or any(depth not in range(1, 33) for depth in self.depths):
            raise ValueError("there must be two to four stages, of 1 to 32 blocks each")

    @property
    def offsets(self) -> list[float]:
        """The seconds from a clip's centre to each of its frames."""
        return [((index + 0.5) / self.frames - 0.5) * self.seconds for index in range(self.frames)]

    @property
    def feature_width(self) -> int:
        return self.embedding * 2 ** (len(self.depths) - 1)


class Swin(nn.Module):
    family = "swin"
    mean: Tensor
    std: Tensor

    def __init__(self, config: SwinConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = SwinTransformer3d(
            patch_size=[2, 4, 4],
            embed_dim=config.embedding,
            depths=list(config.depths),
            num_heads=[config.embedding // HEAD_WIDTH * 2**stage for stage in range(len(config.depths))],
            window_size=[8, 7, 7],
        )
        self.backbone.head = nn.Identity()
        self.classifier = nn.Linear(config.feature_width, len(config.classes))
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD), persistent=False)

    def load_kinetics(self) -> None:
        """Start from torchvision's Kinetics-400 weights, which it downloads once."""
        try:
            state = Swin3D_T_Weights.KINETICS400_V1.get_state_dict(check_hash=True, weights_only=True)
        except OSError as error:
            raise WeightsError(
                f"cannot download Swin's Kinetics-400 weights ({error}); pass --from-scratch to do without"
            ) from error
        self.backbone.load_state_dict({k: v for k, v in state.items() if not k.startswith("head.")})

    @torch.no_grad()
    def attend_to_motion(self) -> None:
        """Start half of the patches' filters as differences between frames. Random ones see mostly colour."""
        filters = self.backbone.patch_embed.proj.weight[::2]
        filters.copy_(MOTION_GAIN * (filters - filters.flip(2)))

    def features(self, clips: Tensor) -> Tensor:
        """(B, frames, H, W, 3) RGB from 0 to 255 -> (B, feature_width)."""
        return self.backbone(((clips / 255 - self.mean) / self.std).permute(0, 4, 1, 2, 3))

    def forward(self, clips: Tensor) -> Tensor:
        return self.classifier(self.features(clips))
