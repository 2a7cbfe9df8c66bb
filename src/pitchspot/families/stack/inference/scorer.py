"""Stack models that see the same pictures, and so can share the frames between them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pitchspot.families.stack.inference.backend import Backend
from pitchspot.families.stack.inference.framing import Framing
from pitchspot.families.stack.inference.parts import parts_of
from pitchspot.families.stack.inference.scoring import StackScoring
from pitchspot.families.stack.inference.sights import head_maps, read_sight
from pitchspot.families.stack.inference.stream import Model
from pitchspot.inference.hardware import Device, Runtime
from pitchspot.inference.presets import CPU_DEFAULT, DEFAULT_SIZE, GPU_DEFAULT, PRESETS
from pitchspot.inference.scorer import Ran, Request
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.video import Frame, fit_size
from pitchspot.video.threads import shared_cache


def load_scorers(checkpoints: Sequence[Checkpoint], device: Device) -> list["StackScorer"]:
    alike = defaultdict(list)
    for one in checkpoints:
        config = one.config
        alike[config.outputs, config.width, config.height, config.fps].append(one)
    return [StackScorer(own, device) for own in alike.values()]


class StackScorer:
    def __init__(self, checkpoints: Sequence[Checkpoint], device: Device) -> None:
        self.backend = open_backend(device, checkpoints)
        load = shared_cache(len(checkpoints))(self.backend.load)
        self.models = sorted((Model(one, load) for one in checkpoints), key=lambda model: model.work)
        self.checkpoints = [model.checkpoint for model in self.models]
        self.parts = {effort: parts_of(effort, self.models) for effort in PRESETS}
        for part in self.parts[CPU_DEFAULT if device.is_cpu else GPU_DEFAULT]:
            load(part.model.checkpoint)  # the rest wait for an effort that uses them
        self.runtime = f"{device.runtime} {self.backend.precision}"
        self.ran: Ran = set()

    def cost(self, effort: str) -> float:
        return sum(part.cost for part in self.parts[effort])

    def look(self, frame: Frame) -> dict[str, np.ndarray]:
        """What the heads of the largest model that has them see in a still picture; else nothing."""
        model = next((one for one in reversed(self.models) if one.checkpoint.config.heads), None)
        if model is None:
            return {}
        framing = Framing(fit_size(DEFAULT_SIZE, frame.aspect))
        maps = head_maps(self.backend, model.network, frame, framing.size)
        return {head: read_sight(head, cells, framing, frame.aspect) for head, cells in maps.items()}

    def begin(self, request: Request) -> StackScoring:
        return StackScoring(self.parts[request.effort], self.backend, request, self.ran)


def open_backend(device: Device, checkpoints: Sequence[Checkpoint]) -> Backend:
    """PyTorch takes seconds to import, so a run on OpenVINO avoids it."""
    if device.runtime == Runtime.openvino:
        try:
            from pitchspot.families.stack.inference.openvino_backend import OpenVinoBackend

            return OpenVinoBackend(device, checkpoints)
        except (ImportError, OSError, RuntimeError) as error:
            device.do_without_openvino(error)
    from pitchspot.families.stack.inference.torch_backend import TorchBackend

    return TorchBackend(device)
