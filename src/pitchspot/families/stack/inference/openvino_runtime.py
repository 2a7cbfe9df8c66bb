"""Stack models in OpenVINO, the fastest runtime on a CPU. Each core works on a stack of its own."""

import platform
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np

from pitchspot.families.stack.inference.folded import FoldedStack, fold, for_bfloat16
from pitchspot.families.stack.inference.int8 import for_int8
from pitchspot.families.stack.inference.openvino_graph import features_graph, head_graph, mix_graph, openvino
from pitchspot.families.stack.inference.runtime import Triple
from pitchspot.models.checkpoint import Checkpoint

MAX_STREAMS = 4  # each holds its own activations, so more cores than this share streams
BATCH = 4  # of crops, whose last layers are too small to fill a core. Each size of batch is compiled anew.
_HINTS = {"float32": "f32", "bfloat16": "bf16", "float16": "f16", "int8": "f32"}
# One for the process. On Linux a Core gives its thread a signal stack, and one that is freed out of turn
# or on another thread leaves that stack unmapped: the next Ctrl-C is then a segmentation fault.
_CORE = openvino.Core()


class OpenVinoRuntime:
    name = "openvino"
    device = "cpu"
    batch_pixels = BATCH * 224**2

    def __init__(self, precision: str, threads: int, suits_int8: bool) -> None:
        self.int8_serves = suits_int8 and platform.machine().lower() in ("x86_64", "amd64")
        self.precision = self._fastest() if precision == "auto" else precision
        self.workers = min(threads, MAX_STREAMS)
        self.submit = ThreadPoolExecutor(self.workers, "pitchspot-model").submit
        self._settings = {
            "INFERENCE_PRECISION_HINT": _HINTS[self.precision],
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": self.workers,
            "ENABLE_CPU_PINNING": False,  # the decoder needs the same cores
        }

    def _fastest(self) -> str:
        if _CORE.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16:
            return "bfloat16"
        return "int8" if self.int8_serves else "float32"

    def load(self, checkpoint: Checkpoint) -> "OpenVinoNetwork":
        model = fold(checkpoint)
        return OpenVinoNetwork(for_bfloat16(model) if self.precision == "bfloat16" else model, self)

    def upload(self, picture: np.ndarray) -> np.ndarray:
        return picture

    def compile(self, graph: Any) -> SimpleQueue[Any]:
        """An idle request for each stream. Making one later would wait for the pass that is running."""
        compiled = _CORE.compile_model(graph, "CPU", self._settings)
        idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(self.workers):
            idle.put(compiled.create_infer_request())
        return idle


class OpenVinoNetwork:
    """Compiling a stage takes a fraction of a second, so it is kept in memory and never on disk."""

    def __init__(self, model: FoldedStack, runtime: OpenVinoRuntime, rough: bool = False) -> None:
        self._model, self._runtime = model, runtime
        if rough or runtime.precision == "int8":
            model = for_int8(model, rough)
        # Three stages at each size that a budget may mix: the full picture, a crop (also in batches) and two
        # small glances. A rough network sees one size of each shape of video.
        self._compiled = lru_cache(6 if rough else 13)(
            lambda graph, shape: runtime.compile(graph(model, shape))
        )
        self._compiling = threading.Lock()

    def features(self, stacks: Sequence[Triple]) -> list[np.ndarray]:
        merged = [cv2.merge(list(stack)) for stack in stacks]
        whole = len(merged) - len(merged) % BATCH
        batches = [np.stack(merged[n : n + BATCH]) for n in range(0, whole, BATCH)]
        batches += [stack[None] for stack in merged[whole:]]
        return [row[None] for batch in batches for row in self._infer(features_graph, [batch])]

    def mix(self, triples: Sequence[Triple]) -> list[np.ndarray]:
        return [self._infer(mix_graph, triple) for triple in triples]

    def head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        maps = np.concatenate([self._infer(head_graph, triple) for triple in triples])
        return lambda: maps

    def rough(self) -> "OpenVinoNetwork":
        allowed = self._runtime.int8_serves and self._runtime.precision in ("bfloat16", "int8")
        return OpenVinoNetwork(self._model, self._runtime, rough=True) if allowed else self

    def _infer(self, graph: Callable[..., Any], inputs: Sequence[np.ndarray]) -> np.ndarray:
        with self._compiling:
            idle = self._compiled(graph, inputs[0].shape)
        request = idle.get()
        try:
            request.start_async(list(inputs), share_inputs=True)  # only this kind of call picks a free stream
            request.wait()
            return request.get_output_tensor().data.copy()
        finally:
            idle.put(request)
