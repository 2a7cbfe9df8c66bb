"""Faster-TAD: find the segment of a window of live play that a replay shows.

Its authors published no code. The base module, the proposal map and the refinement follow the public
components that their report names; the auxiliary-features block and the context-adaptive module are
reconstructions. Segments are (start, end) in steps, and step i covers [i, i + 1).
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pitchspot.families.faster_tad.layers import (
    STEPS,
    ContextModule,
    GCNeXt,
    ProposalMap,
    Refinement,
    RefinementStage,
    Surroundings,
    map_cells,
)
from pitchspot.families.faster_tad.matcher import Matcher

PLAY = "play"  # the stream of a spotter's outputs, which a `Matcher` compares with the replay's
REFINEMENT_STAGES = 3
MAX_STREAMS, MAX_CHANNELS, MAX_PROPOSALS, MAX_PARTS = 8, 32768, 1000, 8


@dataclass(frozen=True)
class FasterTadConfig:
    streams: tuple[str, ...]  # where each stream's features come from
    widths: tuple[int, ...]  # each stream's channels
    hidden: int = 256
    proposals: int = 120
    prior: tuple[float, ...] = ()  # how common each whole second of offset is, at most 1; empty is flat
    prior_power: float = 0.0
    # Ours, for features that each describe one instant. The defaults are the report's model.
    replay_parts: int = 1  # the replay is the mean features of this many parts of it, in order
    surroundings: bool = False

    def __post_init__(self) -> None:
        if not self.streams or len(self.streams) != len(self.widths) or min(self.widths) < 1:
            raise ValueError("each stream needs a width")
        if len(self.streams) > MAX_STREAMS or sum(self.widths) > MAX_CHANNELS:
            raise ValueError(f"the limit is {MAX_STREAMS} streams, of {MAX_CHANNELS} channels in all")
        if self.hidden not in range(16, 513, 16):
            raise ValueError("hidden must be a multiple of 16, up to 512")
        if not 1 <= self.proposals <= MAX_PROPOSALS:
            raise ValueError(f"proposals must be from 1 to {MAX_PROPOSALS}")
        if self.replay_parts not in range(1, MAX_PARTS + 1):
            raise ValueError(f"replay_parts must be from 1 to {MAX_PARTS}")


class Detections(NamedTuple):
    """Everything that one pass predicts. All scores but `map_iou` are logits."""

    shared: Tensor  # (B, hidden, STEPS)
    boundaries: Tensor  # (B, 2, STEPS): starts and ends
    map_match: Tensor  # (B, cells)
    map_iou: Tensor  # (B, cells)
    proposals: Tensor  # (B, K, 2)
    proposal_scores: Tensor  # (B, K), from 0 to 1
    classes: Tensor  # (B, K, 3): background, near miss, match


class FasterTad(nn.Module):
    family = "faster-tad"
    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, config: FasterTadConfig) -> None:
        super().__init__()
        self.config = config
        hidden, streams, parts = config.hidden, len(config.streams), config.replay_parts
        self.register_buffer("feature_mean", torch.zeros(sum(config.widths)))
        self.register_buffer("feature_scale", torch.ones(sum(config.widths)))
        self.bases = nn.ModuleList(
            nn.Sequential(nn.Conv1d((1 + parts) * width, hidden, 3, padding=1), nn.ReLU(), GCNeXt(hidden))
            for width in config.widths
        )
        merge = [nn.Conv1d(streams * hidden, hidden, 1), nn.ReLU()] if streams > 1 else []
        self.auxiliary = nn.Sequential(*merge)
        self.surroundings = Surroundings(hidden, parts * sum(config.widths)) if config.surroundings else None
        self.boundary_heads = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(hidden, hidden, 3, padding=1, groups=4), nn.ReLU(), nn.Conv1d(hidden, 1, 1)
            )
            for _ in ("start", "end")
        )
        self.map = ProposalMap(hidden)
        self.stages = nn.ModuleList(RefinementStage(hidden) for _ in range(REFINEMENT_STAGES))
        self.context = ContextModule(hidden)
        self.matcher = Matcher() if config.streams == (PLAY,) else None

    def standardise(self, features: Tensor) -> None:
        """Take each channel's mean and spread from (N, channels) training features."""
        spread = features.std(0, correction=0)
        self.feature_mean.copy_(features.mean(0))
        self.feature_scale.copy_(spread.clamp(min=max(0.05 * float(spread.median()), 1e-3)))

    def encode(self, windows: Tensor, replays: Tensor) -> Tensor:
        """(B, ticks, channels) of live play and (B, parts * channels) of replay -> the shared feature."""
        live = ((windows - self.feature_mean) / self.feature_scale).transpose(1, 2)
        live = functional.interpolate(live, STEPS, mode="linear")
        parts = (
            replays.unflatten(1, (self.config.replay_parts, -1)) - self.feature_mean
        ) / self.feature_scale
        stacked = torch.cat([live[:, None], parts[..., None].expand(-1, -1, -1, STEPS)], 1)
        streams = zip(self.bases, stacked.split(list(self.config.widths), 2), strict=True)
        shared = self.auxiliary(torch.cat([base(stream.flatten(1, 2)) for base, stream in streams], 1))
        return self.surroundings(shared, parts.flatten(1)) if self.surroundings else shared

    def forward(self, windows: Tensor, replays: Tensor) -> Detections:
        shared = self.encode(windows, replays)
        boundaries = torch.cat([head(shared) for head in self.boundary_heads], 1).float()
        match, iou = self.map(shared).float().unbind(1)
        iou = iou.sigmoid()
        with torch.no_grad():
            cells = map_cells(shared.device)
            starts, ends = boundaries.sigmoid().unbind(1)
            ranking = starts[:, cells[:, 0]] * ends[:, cells[:, 1] - 1] * match.sigmoid() * iou
            scores, best = ranking.topk(self.config.proposals)
            proposals = cells[best].float()
        classes = self.context(shared, proposals).float()
        return Detections(shared, boundaries, match, iou, proposals, scores, classes)

    def refine(self, shared: Tensor, segments: Tensor) -> list[Refinement]:
        """Run the cascade. Each stage starts from the last one's segments, detached."""
        results = []
        for stage in self.stages:
            results.append(stage(shared, segments))
            segments = results[-1].refined.detach()
        return results

    @torch.no_grad()
    def detect(self, windows: Tensor, replays: Tensor) -> tuple[Tensor, Tensor]:
        """(B, K, 2) refined segments, as shares of the window, and their (B, K) scores."""
        found = self(windows, replays)
        last = self.refine(found.shared, found.proposals)[-1]
        scores = found.proposal_scores * last.iou * found.classes.softmax(-1)[..., -1]
        return last.refined / STEPS, scores
