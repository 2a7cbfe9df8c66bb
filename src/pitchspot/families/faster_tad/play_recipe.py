"""`train sim --model faster-tad`: the `play` stream's matcher and a small Faster-TAD learn together."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from pitchspot.errors import UsageError
from pitchspot.families.faster_tad import simulated, windows
from pitchspot.families.faster_tad.features import cached, keep
from pitchspot.families.faster_tad.loss import faster_tad_loss
from pitchspot.families.faster_tad.matcher import EVIDENCE, NEVER, evidence
from pitchspot.families.faster_tad.network import PLAY, FasterTad, FasterTadConfig
from pitchspot.families.faster_tad.sight import Sight
from pitchspot.families.faster_tad.watching import Watcher
from pitchspot.formats import Source
from pitchspot.possession.maps import LOOKS_A_SECOND
from pitchspot.training.recipe import Recipe
from pitchspot.training.run import Run
from pitchspot.training.schedule import LoopOptions

GAMES = 320
MOST_CLIPS, STEPS_TO_A_CLIP = 16, 200  # from each kind of camera; a short run measures fewer
LESSONS_TO_A_WINDOW = 4  # a window costs Faster-TAD as much as a whole search costs the matcher
PRIOR_POWER = 0.5  # the simulated director's habits are only a guess at a real one's
TICK = LOOKS_A_SECOND / windows.TICKS_A_SECOND  # in looks


@dataclass(frozen=True, kw_only=True)
class PlayRecipe(Recipe):
    name = "faster-tad-sim"
    title = "faster-tad on `sim`"
    usual_steps = 3200

    lr: float = 6e-3
    batch: int = 16

    def loop_options(self) -> LoopOptions:
        return replace(super().loop_options(), muon=True, mixed_precision=False, workers=0)

    def train(self, data: Source, run: Run) -> list[Path]:
        run.check()
        torch.manual_seed(self.seed)
        model = self.load_init(FasterTad.family) if self.init else _new_model()
        if not model.matcher:
            raise UsageError(
                f"--init {self.init}: `sim` trains only the `play` stream, which this model lacks"
            )
        clips = min(math.ceil((run.options.steps or 2**31) / STEPS_TO_A_CLIP), MOST_CLIPS)
        watcher = Watcher(run.folder / "cache", str(run.world.device))
        flaws = {view: _measure_flaws(watcher, view, clips) for view in simulated.VIEWS}
        run.fit(model, PlayTask(flaws, self.batch, self.seed), FasterTad.family)
        return [run.weights(FasterTad.family)]


def _new_model() -> FasterTad:
    prior = windows.offset_prior(simulated.offsets())
    return FasterTad(FasterTadConfig((PLAY,), (EVIDENCE,), 16, 16, prior, PRIOR_POWER, surroundings=True))


def _measure_flaws(watcher: Watcher, view: str, clips: int) -> simulated.Flaws:
    films, sights = [simulated.clip(number, view) for number in range(clips)], []
    for number, film in enumerate(tqdm(films, f"watching {view} views", leave=False, disable=None)):
        path = watcher.cache / f"{view}-{number}.npz"
        known = cached(path) or keep(path, sight=watcher.see(simulated.pictures(film)))
        sights.append(Sight.unpacked(known["sight"]))
    return simulated.flaws_of(films, sights)


class PlayTask:
    def __init__(self, flaws: dict[str, simulated.Flaws], size: int, seed: int) -> None:
        self._game, self._size, self._seed = cache(partial(simulated.game, flaws=flaws)), size, seed

    def batch(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng([self._seed, step])
        games = self._seed * GAMES + rng.integers(min(GAMES, step + 1), size=self._size)
        lessons = [simulated.lesson(self._game(int(number)), rng) for number in games]
        parts = (torch.from_numpy(np.stack(part)) for part in zip(*lessons, strict=True))
        return dict(zip(simulated.Lesson._fields, parts, strict=True))

    def loss(self, model: FasterTad, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        assert model.matcher
        live, replays, wanted, actions = (batch[name] for name in simulated.Lesson._fields)
        chances = model.matcher(live, replays)
        matching = -chances.masked_fill(~wanted, 2 * NEVER).flatten(1).logsumexp(1).mean()

        # Every other window is at the action, and the rest are where the matcher is most tempted elsewhere.
        count = math.ceil(len(live) / LESSONS_TO_A_WINDOW)
        live, replays, chances, actions = (one[:count] for one in (live, replays, chances.detach(), actions))
        order = partial(torch.arange, device=live.device)
        is_far = (order(live.shape[1]) - actions[:, None]).abs() > 2 * LOOKS_A_SECOND
        rivals = (chances.logsumexp(1).exp() * is_far).argmax(1)
        length, target = windows.WINDOW * TICK, windows.TARGET_S * LOOKS_A_SECOND
        starts = torch.where(order(count) % 2 == 0, actions, rivals).float()
        starts = (starts - torch.rand_like(starts) * (length - target)).clamp(0, live.shape[1] - length)
        shown = evidence(live, replays, chances, starts[:, None] + order(windows.WINDOW) * TICK)
        targets = ((actions - starts)[:, None] + order(2) * target).float() / length
        return {"matching": matching, **faster_tad_loss(model, *shown, targets)}
