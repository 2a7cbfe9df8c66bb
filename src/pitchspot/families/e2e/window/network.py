"""E2E-Spot for a window: RegNetY-002 with gate shifts in its last two stages, then a GRU."""

from collections import OrderedDict
from typing import Self

import timm
import torch
from torch import Tensor, nn

from pitchspot.families.e2e.network import add_gate_shifts
from pitchspot.families.e2e.window.config import BLANK, MIXING, MOVES, WindowConfig
from pitchspot.simulation.match import KINDS

BACKBONE = "regnety_002.pycls_in1k"
HIDDEN, MOVE_FEATURES = 128, 64
FACTS = 10  # about the ball and the players round it, which `task.py` has
LAST_BLOCKS = 3  # of the last stage's seven; the rest would see only 2 by 2 cells, and double the file
BACKGROUND_LOGIT = 4.0  # at the start


class WindowNet(nn.Module):
    """It tells every kind of contact in `KINDS` apart, and lists those that are its config's classes."""

    family = "e2e-window"
    mixing: Tensor

    def __init__(self, config: WindowConfig, imagenet: bool = False) -> None:
        """With `imagenet`, timm downloads the backbone's pretrained weights."""
        super().__init__()
        self.config = config
        backbone = timm.create_model(BACKBONE, pretrained=imagenet, num_classes=0)
        stem = backbone.get_submodule("stem.conv")
        colours = stem.get_parameter("weight").data
        changes = torch.randn_like(colours[:, :2]) * colours.std((1, 2, 3), keepdim=True) / 2
        stem.weight = nn.Parameter(torch.cat([colours, changes], 1))
        last_stage = list(backbone.get_submodule("s4").named_children())
        backbone.s4 = nn.Sequential(OrderedDict(last_stage[:LAST_BLOCKS]))
        for stage in ("s3", "s4"):
            add_gate_shifts(backbone.get_submodule(stage), config.steps)
        self.backbone = backbone
        features: int = backbone.num_features  # type: ignore[assignment]
        self.facts = nn.Linear(features, FACTS)
        self.moves = nn.Linear(MOVES, MOVE_FEATURES)
        self.gru = nn.GRU(features + MOVE_FEATURES, HIDDEN, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(0.1)
        self.classifier = nn.Linear(2 * HIDDEN, config.stride * (1 + len(KINDS)))
        self.classifier.bias.data[:: 1 + len(KINDS)] = BACKGROUND_LOGIT
        self.register_buffer("mixing", torch.tensor(MIXING), persistent=False)

    def freeze_front(self) -> None:
        """The stem and the first stage stop learning, which saves a third of a step."""
        for stage in ("stem", "s1"):
            self.backbone.get_submodule(stage).requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
                module.eval()
        return self

    def forward(self, clips: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
        """(B, L, side, side, CHANNELS) levels and (B, L, MOVES) -> logits and (B, L, FACTS).

        The logits are (B, L * stride, 1 + kinds): a row for each frame, with the background first.
        """
        frames = nn.functional.linear(clips.flatten(0, 1).float().sub_(BLANK), self.mixing)
        features = self.backbone(frames.permute(0, 3, 1, 2)).unflatten(0, clips.shape[:2])
        both = torch.cat([features, self.moves(moves).relu()], -1)
        logits = self.classifier(self.dropout(self.gru(both)[0]))
        return logits.reshape(len(clips), -1, 1 + len(KINDS)), self.facts(features)
