"""Window models loaded on one device, with the stack model that guides them all."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from pitchspot.errors import WeightsError
from pitchspot.families.e2e.window.scoring import Follower, WindowScoring
from pitchspot.families.stack.inference.scorer import StackScorer
from pitchspot.inference.hardware import Device, Runtime
from pitchspot.inference.scorer import NotFiniteError, Request
from pitchspot.models.checkpoint import Checkpoint, load_model
from pitchspot.simulation.match import KINDS

COST = 0.005  # of each, beside the guide's

Network = Callable[[np.ndarray, np.ndarray], np.ndarray]  # a clip's pictures and moves -> logits


class WindowScorer:
    """Each model has its share of the guide's classes, and the guide has what they leave.

    The effort is the guide's. The models are so small that they always run in float32.
    """

    def __init__(self, guide: Checkpoint, shares: Mapping[Checkpoint, float], device: Device) -> None:
        for one in shares:
            if (one.config.classes, one.config.fps) != (guide.config.classes, guide.config.fps):
                raise WeightsError(f"{one.path}: its classes and rate must be those of {guide.path}")
        self._guide = StackScorer([guide], device)
        self.checkpoints, self.runtime, self.ran = [guide, *shares], self._guide.runtime, self._guide.ran
        self.look = self._guide.look
        load = partial(_in_openvino, self._guide.backend) if device.runtime == Runtime.openvino else _in_torch
        self._followers = [
            Follower(one.config, partial(self._score, one, load(one, device)), own)
            for one, own in shares.items()
        ]

    def cost(self, effort: str) -> float:
        return self._guide.cost(effort) + COST * len(self._followers)

    def begin(self, request: Request) -> WindowScoring:
        return WindowScoring(self._guide, self._followers, request)

    def _score(self, model: Checkpoint, network: Network, clip: np.ndarray, moves: np.ndarray) -> np.ndarray:
        self.ran.add((model.path.stem, (model.config.side, model.config.side)))
        logits = network(clip, moves).reshape(-1, 1 + len(KINDS))
        if not np.isfinite(logits).all():
            raise NotFiniteError(model, half=False)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        listed = [1 + list(KINDS).index(name) for name in model.config.classes]
        return np.asarray(odds[:, listed] / odds.sum(1, keepdims=True))


def _in_openvino(backend: Any, checkpoint: Checkpoint, device: Device) -> Network:
    from pitchspot.families.e2e.window.openvino_graph import clip_graph

    try:
        graph = clip_graph(checkpoint)
    except (RuntimeError, ValueError, IndexError) as error:
        raise WeightsError(
            f"{checkpoint.path}: its tensors do not fit the model that it describes"
        ) from error
    idle = backend.compile(graph, "float32")

    def network(*inputs: np.ndarray) -> np.ndarray:
        request = idle.get()
        try:
            return np.asarray(request.infer(inputs)[0])
        finally:
            idle.put(request)

    return network


def _in_torch(checkpoint: Checkpoint, device: Device) -> Network:
    import torch

    from pitchspot.inference.torch_device import begin_work, download

    def load() -> Any:
        begin_work(device)
        return load_model(checkpoint).to(device.name)

    @torch.no_grad()
    def start(*inputs: np.ndarray) -> Callable[[], np.ndarray]:
        begin_work(device)
        return download(model(*(torch.from_numpy(one)[None].to(device.name) for one in inputs))[0])

    model = device.workers.submit(load).result()
    return lambda *inputs: device.workers.submit(start, *inputs).result()()
