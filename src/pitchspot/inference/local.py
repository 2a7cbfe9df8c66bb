"""Models loaded on this machine's devices, which score one segment of video after another."""

import hashlib
import logging
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from pitchspot.errors import UsageError, WeightsError
from pitchspot.inference.decoding import Decoding
from pitchspot.inference.ensemble import LoadedEnsemble, Member
from pitchspot.inference.hardware import Device, Precision, chosen, open_devices, segments_at_once
from pitchspot.inference.ladder import asked_effort, choose_ladder
from pitchspot.inference.presets import CPU_DEFAULT, GPU_DEFAULT, PRESETS, Effort
from pitchspot.inference.scorer import MakeReader, NotFiniteError, Scorer, what_ran
from pitchspot.inference.sources import ArraySource, FileSource, Moment
from pitchspot.machine import DecoderChoice
from pitchspot.models.checkpoint import WeightsArgument
from pitchspot.postprocess.events import margin_of
from pitchspot.postprocess.peaks import load_in_background
from pitchspot.scores import LOST, Scores
from pitchspot.spans import WHOLE, Span
from pitchspot.video import Recording, Video, choose_decoder

log = logging.getLogger(__name__)

DECODING_COST = 0.04  # beside the effort `exact` on a CPU


class LocalScorer:
    """It takes the arguments that `pitchspot.Spotter` documents. Several threads may use it at once."""

    def __init__(
        self,
        weights: WeightsArgument = None,
        device: str = "auto",
        exact: bool = False,
        *,
        effort: str | None = None,
        runtime: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
        decoder: str = "auto",
    ) -> None:
        asked = asked_effort(effort, exact)
        self.decoder = chosen(DecoderChoice, decoder)
        self.decoders: frozenset[str] = frozenset()
        loaded = LoadedEnsemble(weights)
        self._made_from = (
            (loaded.given, str(device)),
            {
                "effort": asked,
                "runtime": runtime,
                "precision": precision,
                "threads": threads,
                "decoder": decoder,
            },
        )
        self.ensemble, self.files, self.classes, self.rate = (
            loaded.ensemble,
            loaded.files,
            loaded.classes,
            loaded.rate,
        )
        self.readers = loaded.readers
        self.margin_s = margin_of(self.classes, self.ensemble.radii)
        self.devices = open_devices(str(device), runtime, precision, threads)
        if self.decoder == DecoderChoice.nvdec and not all(one.is_nvidia for one in self.devices):
            raise UsageError("the decoder nvdec needs the models to run on an NVIDIA GPU")
        self.members: dict[Device, list[Member]] = {one: loaded.load(one) for one in self.devices}
        self.workers = segments_at_once(self.devices)
        self._lock = threading.Lock()

        scorers = [member.scorer for member in self.members[self.devices[0]]]
        costs = {str(one): DECODING_COST + sum(scorer.cost(one) for scorer in scorers) for one in Effort}
        self.effort, self.costs = choose_ladder(
            costs, asked, CPU_DEFAULT if self.devices[0].is_cpu else GPU_DEFAULT
        )
        self._runtimes = " and ".join(dict.fromkeys(scorer.runtime for scorer in scorers))
        members = [(member.weight, member.digests, member.groups) for member in self.ensemble.members]
        self.fingerprint = hashlib.sha256(repr((members, self._runtimes, PRESETS)).encode()).hexdigest()

    def __str__(self) -> str:
        shown = f"{self._runtimes} on {', '.join(device.name for device in self.devices)}"
        if self.decoders and self.devices[0].is_nvidia:
            shown += f", decoded by {' and '.join(sorted(self.decoders))}"
        return shown

    def what_ran(self) -> str:
        return "; ".join(filter(None, [what_ran(self.scorers), str(self)]))

    @property
    def scorers(self) -> list[Scorer]:
        return [member.scorer for members in self.members.values() for member in members]

    def __getstate__(self) -> Any:
        return self._made_from  # another process loads the models again

    def __setstate__(self, state: Any) -> None:
        LocalScorer.__init__(self, *state[0], **state[1])

    def score_segment(
        self,
        video: Recording,
        span: Span,
        effort: str,
        readers: Sequence[MakeReader] = (),
        stop: threading.Event | None = None,
    ) -> Generator[Scores, None, None]:
        """Decode and score on the least busy device. Everything that scores a file goes through this."""
        with self._least_busy() as device:
            for last_try in (False, True):
                options = self.decoding_options(video, device, effort)
                source, decoder = FileSource(video, span, self.rate, **options), ""
                try:
                    with closing(self._decoding(source, device, span, effort, readers).run(stop)) as parts:
                        for scores in parts:
                            span = Span(scores.end, span.end)
                            if source.decoder != decoder and (scores.state != LOST).any():
                                self._note_decoder(video, decoder := source.decoder, options)
                            yield scores
                    return
                except NotFiniteError as error:
                    if last_try or not error.half:
                        raise
                    log.warning(f"{video}: float16 overflowed on {device.name}; going on in float32")
                    device.precision = Precision.float32

    def score_arrays(self, pictures: Iterable[np.ndarray], fps: float) -> Iterator[Scores]:
        """Scores of pictures in memory, each row as soon as it can be given."""
        with self._least_busy() as device:
            source = ArraySource(pictures, fps, self.rate)
            for scores in self._decoding(source, device, WHOLE, self.effort, self.readers, live=True).run():
                yield scores.named("stream")
        if source.error:
            raise source.error

    def look(self, picture: np.ndarray) -> dict[str, np.ndarray]:
        """What the players head and the pitch head see in one picture."""
        frame = next(ArraySource([picture], self.rate, self.rate).frames_at([Moment(0)], stacks=False))
        with self._least_busy() as device:
            for member in self.members[device]:
                if hasattr(member.scorer, "look") and (seen := member.scorer.look(frame)):
                    return seen
        raise WeightsError(f"{self.files[0]}: has no pitch head; `pitchspot fit-heads` adds one")

    def decoding_options(self, video: Video, device: Device, effort: str) -> dict[str, Any]:
        """What a `VideoReader` is given, to be scored on a device."""
        options: dict[str, Any] = {"draft": effort != Effort.exact, "mend": True}
        if device.is_nvidia and choose_decoder(video, device.index, self.decoder) == DecoderChoice.nvdec:
            from pitchspot.inference.gpu_pictures import may_stay_on_gpu

            options |= {"hwaccel": True, "gpu": device.index, "on_gpu": may_stay_on_gpu(video, device.index)}
        return options

    def _note_decoder(self, video: Recording, decoder: str, options: dict[str, Any]) -> None:
        with self._lock:
            self.decoders |= {decoder}
        if options.get("hwaccel") and decoder != DecoderChoice.nvdec:
            log.warning(f"{video}: NVDEC failed on a part of it, which was decoded in software")

    def _decoding(
        self,
        source: Any,
        device: Device,
        span: Span,
        effort: str,
        readers: Sequence[MakeReader],
        live: bool = False,
    ) -> Decoding:
        load_in_background()  # no sooner: it holds Python's lock, which compiling and decoding do not need
        return Decoding(source, self.members[device], self.classes, self.rate, span, effort, readers, live)

    @contextmanager
    def _least_busy(self) -> Iterator[Device]:
        with self._lock:
            device = min(self.devices, key=lambda one: one.busy)
            device.busy += 1
        try:
            yield device
        finally:
            with self._lock:
                device.busy -= 1
