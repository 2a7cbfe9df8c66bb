"""Scoring on Dask workers that share this machine's file system. Dask schedules and retries."""

import importlib.util
import math
import threading
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pitchspot.batch.results import counted
from pitchspot.batch.schedule import PIECE_S
from pitchspot.errors import PitchspotError, UsageError, WeightsError
from pitchspot.formats.ensemble import Ensemble
from pitchspot.formats.shipped import shipped_by_name
from pitchspot.inference.ensemble import LoadedEnsemble
from pitchspot.inference.local import LocalScorer
from pitchspot.inference.scorer import MakeReader, Ran, what_ran
from pitchspot.models.checkpoint import WeightsArgument
from pitchspot.postprocess.events import margin_of
from pitchspot.scores import Scores, join, row_at
from pitchspot.spans import Span
from pitchspot.video import Recording

RETRIES = 2
CONNECT_S = 10
FIRST_WORKER_S = 120
_loading = threading.Lock()


class _Order(NamedTuple):
    """How a worker makes its LocalScorer."""

    weights: tuple[str | Path, ...]
    digests: tuple[tuple[str, ...], ...]
    options: tuple[tuple[str, Any], ...]


class DaskScorer:
    """Takes the scheduler's address, then what `Spotter` takes; `device` is each worker's."""

    def __init__(self, address: str, weights: WeightsArgument = None, **options: Any) -> None:
        if importlib.util.find_spec("distributed") is None:
            raise UsageError("--scheduler needs Dask: pip install distributed")
        from distributed import Client

        loaded = LoadedEnsemble(weights)
        self.ensemble, self.rate = loaded.ensemble, loaded.rate
        self.readers = loaded.readers
        self.margin_s = margin_of(loaded.classes, self.ensemble.radii)
        given = tuple(str(one) if shipped_by_name(one) else Path(str(one)).resolve() for one in loaded.given)
        self._order = _Order(given, _digests(self.ensemble), tuple(options.items()))
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PitchspotError(f"{address}: cannot reach a Dask scheduler ({error})") from error
        try:
            self._client.wait_for_workers(1, FIRST_WORKER_S)
        except TimeoutError as error:
            raise PitchspotError(f"{address}: no worker joined within {FIRST_WORKER_S} s") from error
        self.workers = sum(self._client.nthreads().values())
        self.effort, self.costs, self.fingerprint, self._device = self._submit(_describe).result()
        self.ran: Ran = set()

    def close(self) -> None:
        self._client.close()

    def what_ran(self) -> str:
        where = f"{self._device}, in {counted(self.workers, 'thread')} of Dask workers"
        return "; ".join(filter(None, [what_ran([self]), where]))  # type: ignore[list-item]

    def score_segment(
        self, video: Recording, span: Span, effort: str, readers: Sequence[MakeReader], stop: threading.Event
    ) -> Generator[Scores, None, None]:
        """One task for each piece, so that each is saved as it comes back."""
        video = Recording(tuple(file.absolute() for file in video.chapters), video.rotate, video.told)
        start = span.start
        while start < span.end:
            end = min(row_at(start + PIECE_S, self.rate) / self.rate, span.end)
            task, scores = self._submit(_score, video, Span(start, end), effort, tuple(readers)), None
            while scores is None:
                if stop.is_set():
                    return
                with suppress(TimeoutError):
                    scores, ran = task.result(timeout=1)
                    self.ran |= ran
            yield scores
            start = end if scores.cut else math.inf

    def _submit(self, function: Any, *args: Any) -> Any:
        """The arguments are bound, since older Dask takes a tuple that begins with a class for a task."""
        return self._client.submit(partial(function, self._order, *args), retries=RETRIES, pure=False)


def _describe(order: _Order) -> tuple[str, dict[str, float], str, str]:
    local = _worker_scorer(order)
    return local.effort, local.costs, local.fingerprint, str(local)


def _score(order: _Order, video: Recording, span: Sequence[float], *options: Any) -> tuple[Scores, Ran]:
    local = _worker_scorer(order)
    scores = join(list(local.score_segment(video, Span(*span), *options)))
    return scores, {shown for scorer in local.scorers for shown in tuple(scorer.ran)}


def _worker_scorer(order: _Order) -> LocalScorer:
    with _loading:
        return _load(order)


@lru_cache(maxsize=1)
def _load(order: _Order) -> LocalScorer:
    from distributed import get_worker

    local = LocalScorer(order.weights, threads=get_worker().state.nthreads, **dict(order.options))
    if _digests(local.ensemble) != order.digests:
        raise WeightsError(f"{local.files[0]}: a worker's weights differ from this machine's")
    return local


def _digests(ensemble: Ensemble) -> tuple[tuple[str, ...], ...]:
    return tuple(member.digests for member in ensemble.members)
