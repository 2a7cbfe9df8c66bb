"""Stack models for tests: random but lively ones, and one wired by hand to spot a white flash."""

import numpy as np
import torch
from videos import encode

from pitchspot.families.stack.config import FEATURE_WIDTH, StackConfig
from pitchspot.families.stack.network import ConvNorm, StackNet
from pitchspot.models.checkpoint import save_model


def random_weights(path, seed=0, **settings):
    """Its norms have seen noise, so every layer shows in its scores and they vary from frame to frame."""
    torch.manual_seed(seed)
    model = StackNet(StackConfig(**{"width": 96, "height": 64, **settings}))
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
            torch.nn.init.uniform_(norm.weight, 0.3, 0.6)
            torch.nn.init.normal_(norm.bias, 0.5, 0.2)
    for reach in (model.mix_reach, model.head_reach) if model.config.reach_cells else ():
        reach.layers[-1].conv.reset_parameters()
    torch.nn.init.normal_(model.classifier.weight, std=0.1)
    torch.nn.init.constant_(model.classifier.bias, -1.0)
    with torch.no_grad():
        model(torch.randint(256, (2, 6, 3, 8, 12)).repeat_interleave(8, 3).repeat_interleave(8, 4))
    save_model(model, path)
    return path


def flash_weights(path, **settings):
    """Channel 0 carries the local brightness from the first layer to the class `play`."""
    model = StackNet(StackConfig(**{"width": 320, "height": 256, **settings})).requires_grad_(False)
    for name, parameter in model.named_parameters():
        if not name.endswith("norm.weight"):
            parameter.zero_()
    for block in [model.stem, *(stage[0] for stage in model.stages)]:
        for layer in block.modules():
            if isinstance(layer, ConvNorm):
                kernel = layer.conv.weight[0, 0]
                kernel[-2:, -2:] = 1 / kernel[-2:, -2:].numel()
    model.stem.conv.weight[0] = model.stem.conv.weight[0, 0].clone()
    model.conv3d.conv.weight[0, FEATURE_WIDTH] = 1
    model.classifier.weight[model.config.classes.index("play"), 0] = 1.2
    model.classifier.bias[:] = -7
    save_model(model, path)
    return path


def scorer_of(spotter):
    """The first scorer on the first device."""
    return spotter.members[spotter.devices[0]][0].scorer


def flash_video(path, flashes, frames=50, size=(320, 180), **options):
    """Black, but for a white patch that swells and fades round each (frame, x, y), x and y from 0 to 1."""
    pictures = np.zeros((frames, size[1], size[0]), np.uint8)
    pictures[:, :2], pictures[:, -2:] = 255, 20  # lines, so that its levels need no stretching
    across, down = (np.arange(side) / side for side in size)
    for frame, x, y in flashes:
        patch = np.outer(abs(down - y) < 0.12, abs(across - x) < 0.1)
        for index in range(max(frame - 3, 0), min(frame + 4, frames)):
            pictures[index][patch] = 255 - 30 * abs(index - frame)
    return encode(path, pictures, options=options)
