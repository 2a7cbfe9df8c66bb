"""Stack models in OpenVINO, the fastest runtime on a CPU. Each core works on a stack of its own."""

import platform
from collections.abc import Callable, Sequence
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
from pitchspot.threads import Workers
from pitchspot.video import Frame
from pitchspot.video.scaling import Size
from pitchspot.video.threads import shared_cache

LARGE_PIXELS = 600_000  # a large model's smaller pictures have more of their layers in int8
GRAPHS_KEPT = 9  # the backbone at five shapes, and the other two stages and two heads at any
_HINTS = {"float32": "f32", "bfloat16": "bf16", "float16": "f16"}
# One for the process. On Linux a Core gives its thread a signal stack, and one that is freed out of turn
# or on another thread leaves that stack unmapped: the next Ctrl-C is then a segmentation fault.
_CORE = openvino.Core()


class OpenVinoBackend:
    batch_pixels = 660_000  # calling a small stage costs as much as its work on one picture

    def __init__(self, device: Device, checkpoints: Sequence[Checkpoint]) -> None:
        self.device, self.workers = device, Workers(device.streams, "pitchspot-openvino")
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

    def fade(self, picture: np.ndarray, centre: np.ndarray, strength: float) -> np.ndarray:
        return cv2.addWeighted(picture, strength, centre, 1 - strength, 0)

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
        is_large = checkpoint.config.width * checkpoint.config.height >= LARGE_PIXELS

        def compile_stage(stage: str, shapes: graphs.Shapes) -> SimpleQueue[Any]:
            if stage in heads:
                return backend.compile(graphs.sight_graph(stage, heads[stage], shapes), backend.floats)
            if stage == "mix":
                return backend.compile(graphs.mix_graph(model, shapes), backend.floats)
            if stage == "head":  # 16-bit logits would tie
                return backend.compile(graphs.head_graph(model, shapes), Precision.float32)
            whole = is_large and shapes[0][2] * shapes[0][3] < LARGE_PIXELS
            own = for_int8(model, whole) if backend.precision == Precision.int8 else model
            return backend.compile(graphs.features_graph(own, shapes), backend.floats)

        self._compiled = shared_cache(GRAPHS_KEPT)(compile_stage)

    def features(self, stacks: Sequence[Triple]) -> list[Taps]:
        merged = (np.array([stack]) for stack in stacks)
        return [self._infer("features", [stack], [stack.shape]) for stack in merged]

    def mix(self, triples: Sequence[Triple]) -> list[np.ndarray]:
        return list(self._in_a_batch("mix", triples)[:, None])

    def head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        return self.see("head", triples)

    def see(self, head: str, taps: Sequence[Taps]) -> Callable[[], np.ndarray]:
        maps = self._in_a_batch(head, taps).transpose(0, 3, 1, 2)
        return lambda: maps

    def _in_a_batch(self, stage: str, items: Sequence[Taps]) -> np.ndarray:
        inputs = [np.concatenate(same) for same in zip(*items, strict=True)]
        return self._infer(stage, inputs, [(-1, -1, -1, array.shape[-1]) for array in inputs])[0]

    def _infer(self, stage: str, inputs: Sequence[np.ndarray], shapes: graphs.Shapes) -> list[np.ndarray]:
        idle = self._compiled(stage, tuple(shapes))
        request = idle.get()
        try:
            for number, array in enumerate(inputs):
                request.set_input_tensor(number, openvino.Tensor(array, shared_memory=True))
            request.start_async()  # only this kind of call picks a free stream
            request.wait()
            return [output.data.copy() for output in request.output_tensors]
        finally:
            idle.put(request)
