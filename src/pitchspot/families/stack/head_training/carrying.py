"""Giving a model the heads of the one that it was trained from, in seconds and with no real pictures.

A head reads the backbone only through 1x1 convolutions. So it is enough to find the mixture of the new
backbone's channels that comes nearest to each of the old one's.
"""

from dataclasses import replace
from itertools import islice

import torch

from pitchspot.families.stack.head_training.examples import Format, simulated_examples
from pitchspot.families.stack.heads import TAPS
from pitchspot.families.stack.network import StackNet
from pitchspot.inference.presets import CLOSE_SIZE

PICTURES = 24
RIDGE = 1e-4  # of a channel's usual square, which holds the mixture near to no change


def with_heads(model: StackNet) -> StackNet:
    """A copy on the CPU. If the model has no heads, the copy's are untrained."""
    copy = StackNet(replace(model.config, heads=True))
    copy.load_state_dict(model.state_dict(), strict=False)
    return copy.eval()


@torch.no_grad()
def carry_heads(old: StackNet, new: StackNet) -> None:
    """Replace the heads of `new` by those of `old`, which is on the CPU."""
    model, old = with_heads(new), old.eval()
    model.heads.load_state_dict(old.heads.state_dict())
    sums = [torch.zeros(width + 1, 2 * width + 1, dtype=torch.float64) for width in TAPS.values()]
    for example in islice(simulated_examples(0, None, Format(CLOSE_SIZE)), PICTURES):
        stacks = torch.from_numpy(example.frames)[None].contiguous(memory_format=torch.channels_last)
        for total, ours, theirs in zip(sums, model.taps(stacks), old.taps(stacks), strict=True):
            cells = torch.cat([ours, torch.ones_like(ours[:, :1]), theirs - ours], 1)[0].flatten(1)
            total += cells[: len(total)] @ cells.T
    for number, total in enumerate(sums):
        squares, changes = total.tensor_split([len(total)], 1)
        ridge = RIDGE * squares.diag().mean() * torch.eye(len(squares))
        mixture = torch.linalg.solve(squares + ridge, changes).float()
        for head in model.heads.values():
            kernel, bias = head.get_submodule(f"tap{number}").parameters()
            change = kernel.flatten(1) @ mixture.T
            kernel.add_(change[:, :-1, None, None])
            bias.add_(change[:, -1])
    new.heads.load_state_dict(model.heads.state_dict())
