"""Stack models in OpenVINO, the fastest runtime on a CPU. Each core works on a stack of its own."""

import platform
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np

from pitchspot.families.stack.inference.backend import Triple
from pitchspot.families.stack.inference.folded import FoldedStack, fold, for_bfloat16
from pitchspot.families.stack.inference.int8 import for_int8, suits_int8
from pitchspot.families.stack.inference.openvino_graph import features_graph, head_graph, mix_graph, openvino
from pitchspot.inference.hardware import Device, Precision
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

# Smaller pictures change shape from view to view, and share one compiled network, which is a little slower.
OWN_SHAPE_PIXELS = 600_000
GRAPHS_KEPT = 5  # the three stages at any shape, and the first at two large ones
_HINTS = {"float32": "f32", "bfloat16": "bf16", "float16": "f16"}
# One for the process. On Linux a Core gives its thread a signal stack, and one that is freed out of turn
# or on another thread leaves that stack unmapped: the next Ctrl-C is then a segmentation fault.
_CORE = openvino.Core()


class OpenVinoBackend:
    batch_pixels = 0  # one stack at a time

    def __init__(self, device: Device, checkpoints: Sequence[Checkpoint]) -> None:
        self.device = device
        self.precision = _fastest(checkpoints) if device.precision == Precision.auto else device.precision
        self.floats = _fastest_floats() if self.precision == Precision.int8 else self.precision
        self._settings = {
            "INFERENCE_NUM_THREADS": device.threads,
            "NUM_STREAMS": device.streams,
            "ENABLE_CPU_PINNING": False,  # the decoder needs the same cores
        }

    def load(self, checkpoint: Checkpoint) -> "OpenVinoNetwork":
        model = fold(checkpoint)
        model = for_bfloat16(model) if self.floats == Precision.bfloat16 else model
        return OpenVinoNetwork(
            model, self, checkpoint.config.width * checkpoint.config.height >= OWN_SHAPE_PIXELS
        )

    def picture(self, frame: Frame, size: Size) -> np.ndarray:
        return frame.grey(size)

    def compile(self, graph: Any, floats: str) -> SimpleQueue[Any]:
        """An idle request for each stream. Making one later would wait for the pass that is running."""
        settings = self._settings | {"INFERENCE_PRECISION_HINT": _HINTS[floats]}
        compiled = _CORE.compile_model(graph, "CPU", settings)
        idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(self.device.streams):
            idle.put(compiled.create_infer_request())
        return idle


def _fastest(checkpoints: Sequence[Checkpoint]) -> str:
    on_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return Precision.int8 if on_x86 and all(map(suits_int8, checkpoints)) else _fastest_floats()


def _fastest_floats() -> str:
    native = _CORE.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16
    return Precision.bfloat16 if native else Precision.float32


class OpenVinoNetwork:
    """Compiling a stage takes a fraction of a second, so it is kept in memory and never on disk."""

    def __init__(self, model: FoldedStack, backend: OpenVinoBackend, small_passes: bool) -> None:
        """With `small_passes`, pictures that share the compiled network are a small pass, in more int8."""

        def compile_graph(graph: Callable[..., Any], shape: tuple[int, ...]) -> SimpleQueue[Any]:
            own = model
            if backend.precision == Precision.int8 and graph is features_graph:
                own = for_int8(model, whole=small_passes and -1 in shape)
            # The head is a hundredth of the work, and 16-bit logits would tie.
            return backend.compile(
                graph(own, shape), Precision.float32 if graph is head_graph else backend.floats
            )

        self._compiled = lru_cache(GRAPHS_KEPT)(compile_graph)
        self._compiling = threading.Lock()

    def features(self, stacks: Sequence[Triple]) -> list[np.ndarray]:
        return [self._infer(features_graph, [cv2.merge(list(stack))[None]]) for stack in stacks]

    def mix(self, triples: Sequence[Triple]) -> list[np.ndarray]:
        return [self._infer(mix_graph, triple) for triple in triples]

    def head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        maps = np.concatenate([self._infer(head_graph, triple) for triple in triples])
        return lambda: maps

    def _infer(self, graph: Callable[..., Any], inputs: Sequence[np.ndarray]) -> np.ndarray:
        shape = inputs[0].shape
        if graph is not features_graph:
            shape = (*shape[:2], -1, -1)
        elif shape[1] * shape[2] < OWN_SHAPE_PIXELS:
            shape = (1, -1, -1, 3)
        with self._compiling:
            idle = self._compiled(graph, shape)
        request = idle.get()
        try:
            request.start_async(list(inputs), share_inputs=True)  # only this kind of call picks a free stream
            request.wait()
            return request.get_output_tensor().data.copy()
        finally:
            idle.put(request)
