"""Stack models in OpenVINO, the fastest runtime on a CPU. Each core works on a stack of its own."""

import platform
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np

from pitchspot.families.stack.inference import openvino_graph as graphs
from pitchspot.families.stack.inference.backend import Taps, Triple
from pitchspot.families.stack.inference.folded import fold, fold_heads, for_bfloat16
from pitchspot.families.stack.inference.int8 import for_int8, suits_int8
from pitchspot.families.stack.inference.openvino_graph import openvino
from pitchspot.inference.hardware import Device, Precision, openvino_fault
from pitchspot.machine import caps_bfloat16
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

# Smaller pictures change shape from view to view, and share one compiled network, which is a little slower.
OWN_SHAPE_PIXELS = 600_000
GRAPHS_KEPT = 7  # the three stages and two heads at any shape, and the first stage at two large ones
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
        _CORE.compile_model(graphs.trial_graph(), "CPU", self._settings)

    def load(self, checkpoint: Checkpoint) -> "OpenVinoNetwork":
        return OpenVinoNetwork(checkpoint, self)

    def picture(self, frame: Frame, size: Size) -> np.ndarray:
        return frame.grey(size)

    def compile(self, graph: Any, floats: str) -> SimpleQueue[Any]:
        """An idle request for each stream. Making one later would wait for the work that is running."""
        settings = self._settings | {"INFERENCE_PRECISION_HINT": _HINTS[floats]}
        try:
            compiled = _CORE.compile_model(graph, "CPU", settings)
        except RuntimeError as error:
            raise openvino_fault(error) from error
        idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(self.device.streams):
            idle.put(compiled.create_infer_request())
        return idle


def _fastest(checkpoints: Sequence[Checkpoint]) -> str:
    on_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return Precision.int8 if on_x86 and all(map(suits_int8, checkpoints)) else _fastest_floats()


def _fastest_floats() -> str:
    native = _CORE.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16
    return Precision.bfloat16 if native and not caps_bfloat16() else Precision.float32


class OpenVinoNetwork:
    """Compiling a stage takes a fraction of a second, so it is kept in memory and never on disk."""

    def __init__(self, checkpoint: Checkpoint, backend: OpenVinoBackend) -> None:
        model, heads = fold(checkpoint), fold_heads(checkpoint)
        model = for_bfloat16(model) if backend.floats == Precision.bfloat16 else model
        is_large = checkpoint.config.width * checkpoint.config.height >= OWN_SHAPE_PIXELS

        def compile_stage(stage: str, shape: tuple[int, ...]) -> SimpleQueue[Any]:
            if stage in heads:
                return backend.compile(graphs.sight_graph(stage, heads[stage]), backend.floats)
            if stage == "mix":
                return backend.compile(graphs.mix_graph(model), backend.floats)
            if stage == "head":  # it is a hundredth of the work, and 16-bit logits would tie
                return backend.compile(graphs.head_graph(model), Precision.float32)
            own = (
                for_int8(model, whole=is_large and -1 in shape)
                if backend.precision == Precision.int8
                else model
            )
            return backend.compile(graphs.features_graph(own, shape), backend.floats)

        self._compiled = lru_cache(GRAPHS_KEPT)(compile_stage)
        self._compiling = threading.Lock()

    def features(self, stacks: Sequence[Triple]) -> list[Taps]:
        height, width = stacks[0][0].shape
        shape = (1, height, width, 3) if height * width >= OWN_SHAPE_PIXELS else (1, -1, -1, 3)
        return [self._infer("features", [cv2.merge(list(stack))[None]], shape) for stack in stacks]

    def mix(self, triples: Sequence[Triple]) -> list[np.ndarray]:
        return [self._infer("mix", triple)[0] for triple in triples]

    def head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        return self.see("head", triples)

    def see(self, head: str, taps: Sequence[Taps]) -> Callable[[], np.ndarray]:
        maps = np.concatenate([self._infer(head, own)[0] for own in taps])
        return lambda: maps

    def _infer(
        self, stage: str, inputs: Sequence[np.ndarray], shape: tuple[int, ...] = ()
    ) -> list[np.ndarray]:
        with self._compiling:
            idle = self._compiled(stage, shape)
        request = idle.get()
        try:
            for number, array in enumerate(inputs):
                request.set_input_tensor(number, openvino.Tensor(array, shared_memory=True))
            request.start_async()  # only this kind of call picks a free stream
            request.wait()
            return [output.data.copy() for output in request.output_tensors]
        finally:
            idle.put(request)
