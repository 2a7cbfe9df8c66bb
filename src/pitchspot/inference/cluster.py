"""A Spotter whose work runs on Dask workers that share its file system. Dask schedules and retries."""

import importlib.util
import threading
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pitchspot.errors import PitchspotError, UsageError, WeightsError
from pitchspot.inference.decoding import Progress
from pitchspot.inference.effort import Effort
from pitchspot.inference.lineup import Lineup
from pitchspot.inference.spotter import Spotter
from pitchspot.models.checkpoint import WeightsArgument
from pitchspot.scores import Scores

RETRIES = 2
CONNECT_S = 10
FIRST_WORKER_S = 120
_loading = threading.Lock()


class _Recipe(NamedTuple):
    """How a worker makes its Spotter."""

    weights: tuple[Path, ...]
    digests: tuple[tuple[str, ...], ...]
    options: tuple[tuple[str, Any], ...]


class ClusterSpotter(Spotter):
    """Takes the scheduler's address, then what `Spotter` takes. `device` means each worker's own."""

    def __init__(self, address: str, weights: WeightsArgument = None, **options: Any) -> None:
        if importlib.util.find_spec("distributed") is None:
            raise UsageError("--scheduler needs Dask: pip install distributed")
        from distributed import Client

        lineup = Lineup(weights)
        self.origin, self.files, self.classes = lineup.origin, lineup.files, lineup.classes
        given = tuple(path.resolve() for path in lineup.given) if weights else ()
        self._recipe = _Recipe(given, _digests(lineup), tuple(options.items()))
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PitchspotError(f"{address}: cannot reach a Dask scheduler ({error})") from error
        try:
            self._client.wait_for_workers(1, FIRST_WORKER_S)
        except TimeoutError as error:
            raise PitchspotError(f"{address}: no worker joined within {FIRST_WORKER_S} s") from error
        self.lanes = sum(self._client.nthreads().values())
        self.effort, self._costs, self.fingerprint = self._call(None, _describe)
        self.efforts = tuple(self._costs)

    def __str__(self) -> str:
        return f"Dask at {self._client.scheduler.address}"

    def close(self) -> None:
        self._client.close()

    def cost(self, effort: Effort) -> float:
        return self._costs[effort]

    def scores(
        self,
        video: str | Path,
        start: float | None = 0.0,
        end: float | None = None,
        effort: Effort | None = None,
        progress: Progress | None = None,
        video_id: str | None = None,
    ) -> Scores:
        waiting = partial(progress, start or 0.0) if progress else None
        path = Path(video).absolute()
        return self._call(waiting, _score, path, start, end, effort or self.effort, None, video_id)

    def _call(self, waiting: Any, function: Any, *args: Any) -> Any:
        """Run `function` on a worker. `waiting` is called meanwhile, and may raise to give up."""
        from distributed import wait

        future = self._client.submit(function, self._recipe, *args, retries=RETRIES, pure=False)
        try:
            while not future.done():
                if waiting:
                    waiting()
                with suppress(TimeoutError):
                    wait(future, timeout=1)
            return future.result()
        finally:
            future.release()


def _describe(recipe: _Recipe) -> tuple[Effort, dict[Effort, float], str]:
    spotter = _worker_spotter(recipe)
    return spotter.effort, {effort: spotter.cost(effort) for effort in spotter.efforts}, spotter.fingerprint


def _score(recipe: _Recipe, *args: Any) -> Scores:
    return _worker_spotter(recipe).scores(*args)


def _worker_spotter(recipe: _Recipe) -> Spotter:
    with _loading:
        return _load(recipe)


@lru_cache(maxsize=1)
def _load(recipe: _Recipe) -> Spotter:
    from distributed import get_worker

    spotter = Spotter(recipe.weights, threads=get_worker().state.nthreads, **dict(recipe.options))
    if _digests(spotter) != recipe.digests:
        raise WeightsError(f"{spotter.files[0]}: a worker's weights differ from this machine's")
    return spotter


def _digests(loaded: Lineup | Spotter) -> tuple[tuple[str, ...], ...]:
    return tuple(member.digests for member in loaded.origin.members)
