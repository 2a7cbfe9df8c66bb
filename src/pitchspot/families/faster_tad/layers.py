"""The parts of Faster-TAD. Sizes in the comments are those of the default width, 256."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

STEPS = 100  # a window is resized to this many steps
DURATIONS = 32  # targets all last 18.75 steps, so the map stops here
MAP_POINTS = 32
FLANK_POINTS = 8
CONTEXT_POINTS = 16
NEIGHBOURS = 3
DILATIONS = (3, 6, 12)  # steps, so 3.4 s each way in all
MAX_LOG_STRETCH = 1.0


def spread_points(segments: Tensor, count: int, margin: float) -> Tensor:
    """(..., 2) -> (..., count) even positions over each segment, widened by `margin` lengths each side."""
    shares = (torch.arange(count, device=segments.device) + 0.5) / count * (1 + 2 * margin) - margin
    return segments[..., :1] + segments.diff() * shares


def sample(shared: Tensor, positions: Tensor) -> Tensor:
    """Interpolate (B, C, STEPS) at (B, K, P) positions -> (B, K, C, P). Outside the window is zero."""
    grid = torch.stack([2 * positions / STEPS - 1, torch.zeros_like(positions)], -1)
    return functional.grid_sample(shared[:, :, None].float(), grid, align_corners=False).transpose(1, 2)


def map_cells(device: torch.device) -> Tensor:
    """(cells, 2): the start and end of every cell of the map that stays inside the window."""
    return _all_cells(device)[_inside(device)]


def _inside(device: torch.device) -> Tensor:
    """The places of those cells among all. A mask would make the host wait for a GPU to count them."""
    rows = [torch.arange(row * STEPS, (row + 1) * STEPS - row, device=device) for row in range(DURATIONS)]
    return torch.cat(rows)


def _all_cells(device: torch.device) -> Tensor:
    durations, starts = torch.cartesian_prod(
        torch.arange(1, DURATIONS + 1, device=device), torch.arange(STEPS, device=device)
    ).unbind(1)
    return torch.stack([starts, starts + durations], 1)


class GCNeXt(nn.Module):
    """Each step hears from its neighbours in time, and from the steps that look most like it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inner, groups = width // 2, width // 8
        self.temporal = nn.Sequential(
            nn.Conv1d(width, inner, 1),
            nn.ReLU(),
            nn.Conv1d(inner, inner, 3, padding=1, groups=groups),
            nn.ReLU(),
            nn.Conv1d(inner, width, 1),
        )
        self.semantic = nn.Sequential(
            nn.Conv2d(2 * width, inner, 1),
            nn.ReLU(),
            nn.Conv2d(inner, inner, 1, groups=groups),
            nn.ReLU(),
            nn.Conv2d(inner, width, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        steps = x.detach().transpose(1, 2).float()
        nearest = torch.cdist(steps, steps).topk(NEIGHBOURS, largest=False).indices
        neighbours = x.take_along_dim(nearest.flatten(1)[:, None], 2).unflatten(2, (-1, NEIGHBOURS))
        pairs = torch.cat([neighbours, x[..., None].expand_as(neighbours)], 1)
        return functional.relu(x + self.temporal(x) + self.semantic(pairs).amax(-1))


class Surroundings(nn.Module):
    """Each step hears from the seconds round it, and the replay then scales and shifts each channel.

    Features of one instant need both: an action shows only over time, and a product says which one is sought.
    """

    def __init__(self, width: int, replay_width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv1d(width, width, 3, padding=d, dilation=d) for d in DILATIONS)
        self.gate = nn.Sequential(nn.Linear(replay_width, width), nn.ReLU(), nn.Linear(width, 2 * width))

    def forward(self, x: Tensor, replays: Tensor) -> Tensor:
        for layer in self.layers:
            x = x + functional.relu(layer(x))
        scale, shift = self.gate(replays)[..., None].chunk(2, 1)
        return x * (1 + scale) + shift


class ProposalMap(nn.Module):
    """BMN's boundary-matching map: a match logit and an IoU logit for every start and duration.

    BMN interpolates 32 points for each cell and then projects them. Both are linear, so this projects each
    step once for each point and interpolates after: the same sum, with a thirtieth of the multiplications
    and without the (cells, 256, 32) tensor.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        inner = width // 2
        self.prepare = nn.Sequential(nn.Conv1d(width, width, 3, padding=1), nn.ReLU())
        self.project = nn.Linear(MAP_POINTS * width, 2 * width)
        self.layers = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(2 * width, inner, 1),
            nn.ReLU(),
            nn.Conv2d(inner, inner, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(inner, inner, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(inner, 2, 1),
        )

    def match(self, x: Tensor) -> Tensor:
        """(B, C, STEPS) -> (B, 2C, DURATIONS, STEPS)."""
        kernel = self.project.weight.unflatten(1, (-1, MAP_POINTS))
        table = torch.einsum("bct,ocp->tpbo", x, kernel).reshape(STEPS * MAP_POINTS, -1).float()
        positions = spread_points(_all_cells(x.device).float(), MAP_POINTS, 0.5)[..., None] - 0.5
        steps = positions.floor() + torch.arange(2, device=x.device)
        weights = (1 - (positions - steps).abs()) * ((steps >= 0) & (steps < STEPS))
        points = torch.arange(MAP_POINTS, device=x.device)[:, None]
        rows = steps.long().clamp(0, STEPS - 1) * MAP_POINTS + points
        cells = functional.embedding_bag(
            rows.flatten(1), table, per_sample_weights=weights.flatten(1), mode="sum"
        )
        return (cells.view(DURATIONS, STEPS, len(x), -1) + self.project.bias).permute(2, 3, 0, 1)

    def forward(self, shared: Tensor) -> Tensor:
        """(B, C, STEPS) -> (B, 2, cells), in the order of `map_cells`."""
        grid = self.layers(self.match(self.prepare(shared)).contiguous(memory_format=torch.channels_last))
        return grid.flatten(2)[..., _inside(shared.device)]


class Refinement(NamedTuple):
    given: Tensor  # (B, K, 2)
    offsets: Tensor  # (B, K, 4): start, end and centre in widths, then the log of the stretch
    iou: Tensor  # (B, K)
    refined: Tensor  # (B, K, 2)


def _regressor(inputs: int, width: int, points: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv1d(inputs, width, 3, 2, 1),
        nn.ReLU(),
        nn.Conv1d(width, width, 3, 2, 1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(width * points // 4, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )


class RefinementStage(nn.Module):
    """TCANet's regressor: two heads move a segment's ends, and a third moves and stretches the whole."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.start = _regressor(width, width // 2, FLANK_POINTS, 1)
        self.end = _regressor(width, width // 2, FLANK_POINTS, 1)
        self.whole = _regressor(width, 2 * width, 4 * FLANK_POINTS, 3)

    def forward(self, shared: Tensor, segments: Tensor) -> Refinement:
        x = sample(shared, spread_points(segments, 4 * FLANK_POINTS, 0.5)).flatten(0, 1)
        heads = [self.start(x[..., :FLANK_POINTS]), self.end(x[..., -FLANK_POINTS:]), self.whole(x)]
        offsets, iou = torch.cat(heads, 1).float().unflatten(0, segments.shape[:2]).split([4, 1], -1)
        return Refinement(segments, offsets, iou[..., 0].sigmoid(), apply_offsets(segments, offsets))


def apply_offsets(segments: Tensor, offsets: Tensor) -> Tensor:
    """The mean of the two segments that the offsets describe, at least one step long."""
    width = segments.diff()
    centre = segments.mean(-1, keepdim=True) + offsets[..., 2:3] * width
    half = width / 2 * offsets[..., 3:].clamp(-MAX_LOG_STRETCH, MAX_LOG_STRETCH).exp()
    by_ends = segments + offsets[..., :2] * width
    start, end = ((by_ends + torch.cat([centre - half, centre + half], -1)) / 2).unbind(-1)
    return torch.stack([start, torch.maximum(end, start + 1)], -1)


def offsets_between(segments: Tensor, targets: Tensor) -> Tensor:
    """What `apply_offsets` needs to turn `segments` into `targets`."""
    ends = (targets - segments) / segments.diff()
    return torch.cat([ends, ends.mean(-1, keepdim=True), (targets.diff() / segments.diff()).log()], -1)


class ContextModule(nn.Module):
    """Classify proposals as background, near miss or match, each seeing the others and the whole window."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(CONTEXT_POINTS * width, width)
        self.layers = nn.ModuleList(
            nn.TransformerDecoderLayer(width, 8, 4 * width, dropout=0.0, batch_first=True) for _ in range(2)
        )
        self.classifier = nn.Linear(width, 3)

    def forward(self, shared: Tensor, proposals: Tensor) -> Tensor:
        width = shared.shape[1]
        x = self.embed(sample(shared, spread_points(proposals, CONTEXT_POINTS, 0.0)).flatten(2))
        x = x + _sinusoids(proposals.mean(-1), width)
        memory = shared.transpose(1, 2) + _sinusoids(torch.arange(STEPS, device=shared.device) + 0.5, width)
        for layer in self.layers:
            x = layer(x, memory)
        return self.classifier(x)


def _sinusoids(positions: Tensor, width: int) -> Tensor:
    rates = torch.exp(torch.arange(0, width, 2, device=positions.device) * (-math.log(10_000) / width))
    angles = positions[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], -1)
