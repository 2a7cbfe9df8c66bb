"""Starting points for the stack models: ImageNet's B0, and a deeper model grown from a trained one."""

from dataclasses import replace

import torch
from torch import nn

from pitchspot.errors import WeightsError
from pitchspot.families.stack.config import FEATURE_WIDTH, StackConfig
from pitchspot.families.stack.network import ConvNorm, StackNet

IMAGENET_B0 = "tf_efficientnetv2_b0.in1k"


def _leaves(module: nn.Module) -> list[nn.Module]:
    """The convolutions and norms in order, without those of squeeze-and-excite."""
    kinds = nn.Conv2d | nn.BatchNorm2d
    return [m for name, m in module.named_modules() if isinstance(m, kinds) and "se" not in name.split(".")]


@torch.no_grad()
def from_imagenet(config: StackConfig) -> StackNet:
    import timm

    try:
        source = timm.create_model(IMAGENET_B0, pretrained=True)
    except Exception as error:  # the hub's client raises many kinds
        raise WeightsError(f"{IMAGENET_B0}: cannot download it; start from --init shipped instead") from error
    model = StackNet(replace(config, architecture="b0"))
    ours = _leaves(model.stem) + _leaves(model.stages) + _leaves(model.block3d)
    for own, theirs in zip(ours, _leaves(source)[: len(ours)], strict=True):
        state = theirs.state_dict()
        if own is model.block3d[0].conv:  # the 2D kernel goes to the middle stack; its neighbours start small
            kernel = own.state_dict()["weight"] * 0.5
            kernel[:, FEATURE_WIDTH : 2 * FEATURE_WIDTH] = (
                state["weight"] * kernel.std() * 2 / state["weight"].std()
            )
            state = {"weight": kernel}
        own.load_state_dict(state)
    # A normalised convolution's scale only sets how fast it learns, and ImageNet's kernels are large.
    for layer in model.modules():
        if isinstance(layer, ConvNorm):
            layer.conv.weight *= min(1.0, 1.5 / layer.conv.weight.flatten(1).norm(dim=1).mean().item())
    return grow(model, config.architecture)


@torch.no_grad()
def grow(model: StackNet, architecture: str) -> StackNet:
    """A deeper model that computes the same function: its added blocks start as the identity."""
    grown = StackNet(replace(model.config, architecture=architecture))
    for stage, own in zip(model.stages.children(), grown.stages.children(), strict=True):
        for added in list(own.children())[len(list(stage.children())) :]:
            nn.init.zeros_(_leaves(added)[-1].get_parameter("weight"))
    grown.load_state_dict(model.state_dict(), strict=False)
    return grown
