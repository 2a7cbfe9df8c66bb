import pytest
import timm
import torch
from torch.nn import functional

from pitchspot.families.e2e import network
from pitchspot.families.e2e.config import BACKBONES, E2EConfig
from pitchspot.families.e2e.network import E2ENet, GateShift


def published_gate_shift(module, frames):
    """The module as its paper gives it, with a 3D convolution."""
    count = module.shifted
    x = frames[:, :count].unflatten(0, (-1, module.steps)).transpose(1, 2)
    norm = module.norm
    normed = functional.batch_norm(x, None, None, norm.weight, norm.bias, training=True)
    kernel = module.taps.weight.unflatten(0, (2, 3)).transpose(1, 2)
    gate = torch.tanh(functional.conv3d(normed.relu(), kernel, module.bias, padding=1, groups=2))
    halves = []
    for half, (part, shift) in enumerate(zip(x.chunk(2, 1), (1, -1), strict=True)):
        gated = gate[:, half : half + 1] * part
        z = part - gated
        for t in range(module.steps):
            if 0 <= t + shift < module.steps:
                z[:, :, t] += gated[:, :, t + shift]
        halves.append(z[:, [a * count // 4 + j for j in range(count // 4) for a in (0, 1)]])
    return torch.cat([torch.cat(halves, 1).transpose(1, 2).flatten(0, 1), frames[:, count:]], 1)


@pytest.mark.parametrize(("channels", "shifted"), [(32, 8), (88, 24), (320, 80)])
@torch.no_grad()
def test_gate_shift_is_the_published_one(channels, shifted):
    torch.manual_seed(0)
    module = GateShift(channels, steps=5)
    for parameter in module.parameters():
        parameter.normal_(std=0.1)
    frames = torch.randn(10, channels, 4, 6)
    assert module.shifted == shifted
    torch.testing.assert_close(module(frames), published_gate_shift(module, frames))


@pytest.mark.parametrize("architecture", BACKBONES)
@torch.no_grad()
def test_working_in_pieces_changes_no_score(architecture, monkeypatch):
    monkeypatch.setattr(network, "PIECE_VALUES", 5000)
    torch.manual_seed(0)
    model, clips = E2ENet(E2EConfig(architecture, steps=7)).double(), torch.rand(2, 7, 64, 64, 3) * 255
    for name, parameter in model.named_parameters():
        if "taps" in name or not parameter.any():
            parameter.normal_(std=0.2)
    whole = model.eval()(clips)
    model.work_in_pieces()
    torch.testing.assert_close(model(clips), whole)


def test_a_fresh_gate_shift_permutes_channels():
    frames = torch.randn(4, 32, 2, 2)
    order = [0, 2, 1, 3, 4, 6, 5, 7, *range(8, 32)]
    assert torch.equal(GateShift(32, steps=4)(frames), frames[:, order])


@pytest.mark.parametrize("architecture", BACKBONES)
@torch.no_grad()
def test_fresh_gate_shifts_leave_a_backbones_features_as_they_were(architecture, monkeypatch):
    torch.manual_seed(0)
    backbone = timm.create_model(BACKBONES[architecture], num_classes=0).double()
    for module in backbone.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.fill_(1)  # RegNet's blocks start switched off
    frames = torch.randn(4, 3, 64, 64).double()
    before = backbone(frames)
    monkeypatch.setattr(timm, "create_model", lambda *args, **options: backbone)
    torch.testing.assert_close(E2ENet(E2EConfig(architecture, steps=4)).double().backbone(frames), before)


@pytest.mark.parametrize(
    ("architecture", "shifts", "features"), [("regnet-gsm", 14, 768), ("b2-gsm", 21, 1408)]
)
@torch.no_grad()
def test_frames_mix_within_a_clip_and_never_between_clips(architecture, shifts, features):
    torch.manual_seed(0)
    model = E2ENet(E2EConfig(architecture, steps=4))
    modules = [module for module in model.modules() if isinstance(module, GateShift)]
    assert (len(modules), model.gru.input_size, model.gru.hidden_size) == (shifts, features, 768)
    for module in model.modules():
        if isinstance(module, GateShift):
            module.taps.weight.normal_(std=0.1)
        elif isinstance(module, torch.nn.BatchNorm2d):
            module.weight.fill_(1)  # RegNet's blocks start switched off
            module.momentum = 1
    clips = torch.randint(256, (3, 4, 32, 48, 3), dtype=torch.uint8)
    model(clips)
    model.eval()
    together = model(clips)
    assert together.shape == (3, 4, 3)
    torch.testing.assert_close(model(clips[1:2])[0], together[1], atol=1e-3, rtol=1e-3)

    frames = torch.randn(8, 3, 32, 48)
    before = model.backbone(frames)
    frames[3] = 0
    changed = (model.backbone(frames) - before).abs().amax(1) > 1e-4
    assert changed[2:].tolist() == [True, True, False, False, False, False]
