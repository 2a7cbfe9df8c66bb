"""How far a student's maps are from its teacher's."""

from torch import Tensor
from torch.nn import functional

from pitchspot.families.stack import heads
from pitchspot.families.stack.config import BALL_PRIOR, STACKS
from pitchspot.families.stack.network import StackNet

Maps = dict[str, Tensor]

NEAR_BALL = 20  # cells round the ball count this many times more: they are few, and hold every event


def maps_of(model: StackNet, opening: Tensor) -> Maps:
    """Of five stacks; or of one, which stands for all five and is shown to the heads too."""
    taps = model.taps_after(opening)
    maps = {f"tap{n}": tap for n, tap in enumerate(taps)} | {"ball": model.ball(taps[-1])[:, :1] + BALL_PRIOR}
    if len(opening) == STACKS:
        mixed = model.mix(taps[-1][:-2], taps[-1][1:-1], taps[-1][2:])
        return maps | {"mixed": mixed, "events": model.head(*mixed.split(1))}
    mixed = model.mix(*[taps[-1]] * 3)
    return (
        maps | {"events": model.head(*[mixed] * 3)} | {name: head(taps) for name, head in model.heads.items()}
    )


def differences(ours: Maps, theirs: Maps, outputs: int) -> dict[str, Tensor]:
    weight = 1 + NEAR_BALL * functional.max_pool2d(theirs["ball"].sigmoid(), 3, 1, 1)
    features = sum(_relative(ours[name], theirs[name], weight) for name in ours if name.startswith("tap"))
    if "mixed" in ours:
        features += _relative(ours["mixed"], theirs["mixed"], weight.amax(0, keepdim=True))
    logits, places = ours["events"].tensor_split([outputs], 1)
    wanted, wanted_places = theirs["events"].tensor_split([outputs], 1)
    misplaced = functional.smooth_l1_loss(places, wanted_places, reduction="none", beta=0.05)
    terms = {
        "features": features,
        "events": 0.5 * _divergence(logits, wanted).sum(),
        "ball": 0.1 * _divergence(ours["ball"], theirs["ball"]).sum(),
        "places": 0.1 * (wanted.sigmoid().amax(1, keepdim=True) * misplaced).sum(),
    }
    if "players" in ours:
        terms["players"] = _players(ours["players"][0], theirs["players"][0])
        terms["pitch"] = _pitch(ours["pitch"][0], theirs["pitch"][0])
    return terms  # type: ignore[return-value]


def _players(ours: Tensor, theirs: Tensor) -> Tensor:
    there = theirs[heads.PLAYER].sigmoid()
    boxes = there * (ours[1:] - theirs[1:]).abs()
    return (2 * _divergence(ours[heads.PLAYER], theirs[heads.PLAYER]).sum() + boxes.sum()) / (
        there.sum() + 10
    )


def _pitch(ours: Tensor, theirs: Tensor) -> Tensor:
    ground, line = theirs[heads.GROUND].sigmoid(), theirs[heads.LINE].sigmoid()
    marks = 10 * _divergence(ours[: heads.LINE + 1], theirs[: heads.LINE + 1]).mean()
    offsets = (line * (ours - theirs)[heads.TO_LINE].abs()).sum() / (line.sum() + 10)
    asked = line + ground / 5
    places = sum(
        functional.kl_div(ours[axis].log_softmax(0), theirs[axis].softmax(0), reduction="none").sum(0)
        for axis in (heads.X, heads.Y)
    )
    return marks + offsets + (asked * places).sum() / (asked.sum() + 10)


def _relative(ours: Tensor, theirs: Tensor, weight: Tensor) -> Tensor:
    """The squared error as a share of the variance."""
    weight = functional.interpolate(weight, ours.shape[2:])
    variance = (theirs - theirs.mean((0, 2, 3), keepdim=True)).square().mean()
    errors = (ours - theirs).square().mean(1, keepdim=True) / (variance + 1e-3)
    return (weight * errors).mean() / weight.mean()


def _divergence(logits: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy, less the least that it can be."""
    return functional.softplus(logits) - functional.softplus(wanted) - wanted.sigmoid() * (logits - wanted)
