"""Faster-TAD's three losses. Each stays finite for a batch of windows that hold no target."""

import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.families.faster_tad.layers import STEPS, Refinement, map_cells, offsets_between
from pitchspot.families.faster_tad.network import Detections, FasterTad

BOUNDARY_REACH = 1.5  # steps
STAGE_IOUS = (0.5, 0.6, 0.7)  # each stage learns to move the proposals that are at least this good
FAKE_SHIFTS = (-1 / 4, -1 / 6, -1 / 8, 1 / 8, 1 / 6, 1 / 4)
NOWHERE = (-3.0, -2.0)  # the target of a window that holds none: it overlaps nothing


def faster_tad_loss(model: FasterTad, windows: Tensor, replays: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """`targets` is (B, 2): each window's segment as shares of its length, or `NOWHERE`."""
    targets = targets[:, None] * STEPS
    found = model(windows, replays)
    shifts = torch.tensor(FAKE_SHIFTS).to(targets.device, non_blocking=True)
    fakes = targets + torch.cartesian_prod(shifts, shifts) * targets.diff()
    # An empty window has nothing to fake: it repeats its own proposals.
    repeats = found.proposals[:, torch.arange(fakes.shape[1], device=fakes.device) % found.proposals.shape[1]]
    fakes = torch.where(targets[..., 1:] > 0, fakes, repeats)
    stages = model.refine(found.shared, torch.cat([found.proposals, fakes], 1))
    refinement = [_refinement_loss(*pair, targets) for pair in zip(stages, STAGE_IOUS, strict=True)]
    return {
        "proposal": _proposal_loss(found, targets),
        "refinement": torch.stack(refinement).sum(),
        "class": _class_loss(found, targets),
    }


def _iou(segments: Tensor, targets: Tensor) -> Tensor:
    inner = torch.minimum(segments[..., 1], targets[..., 1]) - torch.maximum(
        segments[..., 0], targets[..., 0]
    )
    inner = inner.clamp(min=0)
    return inner / (segments.diff()[..., 0] + targets.diff()[..., 0] - inner)


def _bands(iou: Tensor) -> Tensor:
    """0 for background, 1 for a near miss and 2 for a match."""
    return (iou >= 0.3).long() + (iou >= 0.7).long()


def _balanced(losses: Tensor, groups: Tensor) -> Tensor:
    """The mean in which each of up to three groups that is present weighs the same."""
    counts = (groups.reshape(-1, 1) == torch.arange(3, device=groups.device)).sum(0)
    return (losses / counts[groups]).sum() / (counts > 0).sum()


def _balanced_bce(logits: Tensor, positive: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, positive.float(), reduction="none")
    return _balanced(losses, positive.long())


def _proposal_loss(found: Detections, targets: Tensor) -> Tensor:
    centres = torch.arange(STEPS, device=targets.device) + 0.5
    near = (centres - targets.transpose(1, 2)).abs() < BOUNDARY_REACH
    iou = _iou(map_cells(targets.device).float(), targets)
    return (
        _balanced_bce(found.boundaries[:, 0], near[:, 0])
        + _balanced_bce(found.boundaries[:, 1], near[:, 1])
        + _balanced_bce(found.map_match, iou > 0.9)
        + 5 * _balanced((found.map_iou - iou).square(), _bands(iou))
    )


def _refinement_loss(stage: Refinement, floor: float, targets: Tensor) -> Tensor:
    iou = _iou(stage.given, targets)
    good = iou >= floor
    wanted = torch.where(good[..., None], offsets_between(stage.given, targets), stage.offsets.detach())
    moves = functional.smooth_l1_loss(stage.offsets, wanted, reduction="sum")
    rating = functional.smooth_l1_loss(stage.iou, iou, reduction="none")
    return moves / good.sum().clamp(min=1) + _balanced(rating, _bands(iou))


def _class_loss(found: Detections, targets: Tensor) -> Tensor:
    classes = _bands(_iou(found.proposals, targets))
    return _balanced(
        functional.cross_entropy(found.classes.transpose(1, 2), classes, reduction="none"), classes
    )
