"""Training a model further with its norms fixed, which makes a step on a CPU about twice as quick."""

from collections.abc import Iterable

import torch
from torch import Tensor

from pitchspot.families.stack.config import NORM_EPS
from pitchspot.families.stack.network import ConvNorm, StackNet

SETTLED_STEPS = 5000  # a model that has trained for this long has learned its first stages and its norms
FIXED_STAGES = 2  # they have 1% of the weights, and take a third of a step's time


def settle(model: StackNet) -> bool:
    """Fix the norms' statistics and the first stages, if the model has trained for long enough."""
    if model.stem.norm.get_buffer("num_batches_tracked") < SETTLED_STEPS:
        return False
    model.fixed_stages = FIXED_STAGES
    fix_norms(model)
    return True


def fix_norms(model: StackNet) -> None:
    for layer in model.modules():
        if isinstance(layer, ConvNorm):
            layer.settled = True


@torch.no_grad()
def measure_norms(model: StackNet, batches: Iterable[Tensor]) -> None:
    """Give each norm the statistics that it now meets in `batches`, and keep the model's function.

    Its weight and bias are then the spread and mean of its output again, which int8 takes its ranges from.
    """
    moments: dict[ConvNorm, list[Tensor]] = {m: [] for m in model.modules() if isinstance(m, ConvNorm)}

    def record(layer: ConvNorm, inputs: tuple[Tensor]) -> None:
        raw = layer.convolve(inputs[0].float(), layer.kernel())
        moments[layer].append(torch.stack([raw.mean((0, 2, 3)), raw.square().mean((0, 2, 3))]))

    hooks = [layer.register_forward_pre_hook(record) for layer in moments]
    for stacks in batches:
        model.eval()(stacks.to(model.classifier.weight.device))
    for hook, (layer, found) in zip(hooks, moments.items(), strict=True):
        hook.remove()
        (mean, square), (gain, bias) = torch.stack(found).mean(0), layer.folded_norm()
        variance = (square - mean.square()).clamp(min=0)
        layer.norm.load_state_dict(
            layer.norm.state_dict()
            | {"running_mean": mean, "running_var": variance}
            | {"weight": gain * (variance + NORM_EPS).sqrt(), "bias": bias + gain * mean}
        )
