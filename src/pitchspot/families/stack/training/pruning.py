"""The student's start: B0 with those hidden channels that best stand for the rest.

Each dropped channel is replaced, in the layer that reads it, by the nearest mixture of the kept ones. Errors
count by how much the loss feels them, so a channel that only the ball excites is not lost among the grass.
"""

import copy
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from pitchspot.families.stack.config import STUDENT
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.distillation import Answer, imitation_loss

RIDGE = 1e-4  # of a channel's usual square


class Hidden:
    """Channels that only the `makers` write and the `readers` read, by the layers' names."""

    def __init__(self, makers: list[str], readers: list[str], kept: int) -> None:
        self.makers, self.readers, self.kept = makers, readers, kept
        self._products: Any = 0  # of the channels and a constant
        self._gradients: Any = 0  # the products of the loss's gradients

    def watch(self, _: nn.Module, __: Any, output: Tensor) -> None:
        output.register_hook(partial(self._add, output.detach()))

    def _add(self, values: Tensor, gradient: Tensor) -> None:
        values, gradient = (x.movedim(1, -1).flatten(0, 2).float() for x in (values, gradient))
        felt = gradient.norm(dim=1, keepdim=True)
        values = nn.functional.pad(values, (0, 1), value=1.0) * (felt + felt.mean())
        self._products += (values.T @ values).double()
        self._gradients += gradient.T @ gradient

    def choose(self) -> tuple[list[int], Tensor]:
        """The channels to keep, and the mixtures of them and a constant that stand for every channel."""
        products = self._products / self._products[-1, -1]
        left = (products - products[:, -1:] * products[-1:])[:-1, :-1].float()  # what is yet unexplained
        felt, ridge = self._gradients @ left, RIDGE * left.diag().mean() + 1e-12
        kept: list[int] = []
        for _ in range(self.kept):
            gains = (left * felt).sum(0) / (left.diag() + ridge)
            gains[kept] = -torch.inf
            kept.append(best := int(gains.argmax()))
            share = left[best] / (left[best, best] + ridge)
            felt.addr_(felt[:, best].clone(), share, alpha=-1)
            left.addr_(left[:, best].clone(), share, alpha=-1)
        known = products[[*kept, -1]]
        squares = known[:, [*kept, -1]] + ridge * torch.eye(len(known))
        return kept, torch.linalg.solve(squares, known[:, :-1]).float()


def prune(teacher: StackNet, lessons: Iterable[list[Answer]]) -> StackNet:
    """On the CPU."""
    student = StackNet(replace(teacher.config, architecture=STUDENT))
    watched, layers = copy.deepcopy(teacher).eval().requires_grad_(True), _hidden_layers(student)
    for layer in layers:
        watched.get_submodule(layer.makers[-1]).register_forward_hook(layer.watch)
    for answers in lessons:  # the teacher's loss against its own answers would have no gradient
        sum(imitation_loss(watched, list(map(_disturbed, answers))).values()).backward()  # type: ignore[union-attr]
    state = dict(watched.state_dict())
    for layer in layers:
        _narrow(state, layer)
    student.load_state_dict(state)
    return student


def _hidden_layers(student: StackNet) -> list[Hidden]:
    shape = student.config.shape
    last = [name for name in ("classifier", "chest", "locator") if getattr(student, name)]
    layers = [
        Hidden(["block3d.0", "block3d.1"], ["block3d.2"], shape.mix),
        Hidden(["conv3d"], last, shape.head),
    ]
    blocks = [
        (f"stages.{i}.{j}.layers", one) for i, own in enumerate(shape.stages) for j, one in enumerate(own)
    ]
    for name, block in blocks[2:]:  # after the opening
        *makers, reader = (f"{name}.{k}" for k in range(2 if block.kind == "fused" else 3))
        layers.append(Hidden(makers, [reader], block.hidden))
    return layers


def _disturbed(answer: Answer) -> Answer:
    def noise(name: str, maps: Tensor) -> Tensor:
        spread = 1 if name in ("events", "ball") else 0.3 * maps.std((0, 2, 3), keepdim=True)
        return spread * torch.randn_like(maps)

    return answer._replace(maps={name: maps + noise(name, maps) for name, maps in answer.maps.items()})


def _narrow(state: dict[str, Tensor], layer: Hidden) -> None:
    kept, mixtures = layer.choose()
    for name, tensor in state.items():
        if tensor.ndim and name.startswith(tuple(f"{maker}." for maker in layer.makers)):
            state[name] = tensor[kept]
    for reader in layer.readers:
        normed = f"{reader}.conv.weight" in state
        kernel = f"{reader}.conv.weight" if normed else f"{reader}.weight"
        mixed = state[kernel].flatten(1) @ mixtures.T
        state[kernel] = mixed[:, :-1, None, None]
        if normed:
            state[f"{reader}.norm.running_mean"] -= mixed[:, -1]
        else:
            state[f"{reader}.bias"] += mixed[:, -1]
