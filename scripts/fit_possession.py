"""Fit the network of who has the ball, and write it into the package.

    python scripts/fit_possession.py FOLDER [--tracking DIR] [--weights W]

It renders a few minutes into FOLDER to measure the weights' errors, and then learns from hours of simulated
play, and from real tracks if they are given, as seen through those errors.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from misread_play import Sight, measure, misread, roughened
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from true_play import STOPPAGES, Truth, filmed

from pitchspot import Spotter
from pitchspot.classes import KICKS, PASSES
from pitchspot.possession.clues import Clues, clues_of
from pitchspot.possession.maps import LOOKS_A_SECOND
from pitchspot.possession.network import DILATIONS, WEIGHTS, judge
from pitchspot.possession.outcomes import AFTER, BEFORE
from pitchspot.simulation.dataset import film_match
from pitchspot.simulation.misreading import Errors, joined
from pitchspot.simulation.reenactment import training_passage
from pitchspot.simulation.render import Film
from pitchspot.spans import within
from pitchspot.training.optimiser import Optimiser

VIEWS = ("broadcast", "wide", "broadcast", "endzone", "broadcast", "wide", "broadcast", "fixed", "sideline")
FIRST_SEED = 1_000_000  # far from those that `score_play.py` takes
SECONDS = 40  # of each match
WIDTH, CLAIMS, BATCH, WINDOW = 32, 8, 16, BEFORE + 1 + AFTER
RENDERED_TIMES = 4  # each rendered match is learned from as well, roughened in this many ways
NOISE = 0.06
LOST_WEIGHT = 1.7  # a doubtful pass leans to complete, so without this too few would be called lost


def lesson(truth: Truth, sight: Sight) -> list[np.ndarray]:
    """The clues, and then (looks, 3) targets and weights for the three verdicts."""
    targets, weights = np.zeros((2, len(truth.ball), 3), np.float32)
    targets[:, 0], weights[:, :2] = truth.sides() == 0, (0.5, 4)
    contacts = truth.contacts()
    kicks, looks = contacts[contacts["event"].isin([*KICKS, "clearance"])], np.arange(len(targets))
    for kick in kicks.itertuples():
        start, end = kick.time * LOOKS_A_SECOND, kick.arrival * LOOKS_A_SECOND
        at_the_kick, under_way = np.abs(looks - start) < 1, (looks > start - 1) & (looks < end - 1)
        targets[at_the_kick, 0], weights[at_the_kick, 0] = kick.side == 0, 3
        targets[:, 1] += (1 - np.abs(looks - end)).clip(0) * (kick.sequel not in STOPPAGES)
        if kick.event in PASSES:
            targets[under_way | at_the_kick, 2] = not kick.kept
            weights[under_way, 2], weights[at_the_kick, 2] = kick.sure, 4 * kick.sure
    weights[within(truth.doubts, truth.times)] = 0
    weights[:, 2] *= np.where(targets[:, 2], LOST_WEIGHT, 1)
    return [*clues_of(*sight), targets.clip(0, 1), weights]


def lessons(rendered: list, others: Iterator[Truth], rng: np.random.Generator) -> list[torch.Tensor]:
    """Each of `lesson`'s arrays, with an axis of matches before it."""
    sights, of_maps, of_players = zip(*(measure(*one) for one in rendered), strict=True)

    def some(errors: tuple[Errors, ...], count: int) -> Errors:
        return joined([errors[one] for one in rng.permutation(len(errors))[:count]])

    pairs = [*zip(rendered, sights, strict=True)] * RENDERED_TIMES
    made = [lesson(truth, roughened(sight, rng)) for (truth, _), sight in pairs]
    for truth in others:
        made.append(
            lesson(truth, roughened(misread(truth, some(of_maps, 12), some(of_players, 2), rng), rng))
        )
    return [torch.from_numpy(np.stack(arrays)) for arrays in zip(*made, strict=True)]


def new_weights(clues: Clues) -> dict[str, torch.Tensor]:
    shapes = {
        "players": (clues.players.shape[-1], WIDTH),
        "claims": (WIDTH, CLAIMS),
        "teams": (CLAIMS, WIDTH),
    }
    shapes |= {"ball": (clues.ball.shape[-1] + CLAIMS, WIDTH), "out": (WIDTH, 3)}
    for number in range(len(DILATIONS)):
        shapes |= {f"time{number}": (4 * WIDTH, WIDTH), f"mix{number}": (WIDTH, WIDTH)}
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        scale = 0.3 if name.startswith(("mix", "out")) else 1.0
        weights[f"{name}.weight"] = torch.randn(inputs, outputs) * scale / inputs**0.5
        weights[f"{name}.bias"] = torch.full((outputs,), -1.0 * (name == "claims"))
    return {name: one.requires_grad_() for name, one in weights.items()}


def fit(arrays: list[torch.Tensor], steps: int) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    weights, (matches, length) = new_weights(Clues(*arrays[:3])), arrays[0].shape[:2]
    optimiser = Optimiser([*weights.values()], weight_decay=0.05, muon=torch.float32)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, steps, pct_start=0.05, cycle_momentum=False
    )
    along, recent = torch.arange(WINDOW), torch.zeros(3)
    for step in range(1, steps + 1):
        window = torch.randint(matches, (BATCH, 1)), torch.randint(length - WINDOW, (BATCH, 1)) + along
        *clues, targets, worth = (one[window] for one in arrays)
        # Or it would learn by heart which borrowed reading went with what.
        clues[:2] = (one + NOISE * torch.randn_like(one) for one in clues[:2])
        seen = (along < torch.randint(WINDOW // 4, 4 * WINDOW, (BATCH, 1))).float()  # as far as a cut
        verdicts = torch.stack(judge(Clues(*clues), seen, weights, torch), -1)
        losses = cross_entropy(verdicts, targets, worth * seen[..., None], reduction="none").mean((0, 1))
        optimiser.zero_grad()
        losses.sum().backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()
        recent += losses.detach() / 500
        if step % 500 == 0:
            print("step {}: side {:.3f}, arrives {:.3f}, lost {:.3f}".format(step, *recent), flush=True)
            recent.zero_()
    return {name: one.detach() for name, one in weights.items()}


def staged(number: int, tracking: Path | None) -> Film:
    """Every fourth match is a passage of the real tracks, if there are any."""
    seed, view = FIRST_SEED + number, VIEWS[number % len(VIEWS)]
    film = film_match(seed, SECONDS, (960, 540) if view == "broadcast" else (1280, 720), view)
    if tracking and number % 4 == 3:
        return replace(film, match=training_passage(tracking, np.random.default_rng(seed), SECONDS))
    return film


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tracking", type=Path, help="a folder of real tracks, as for `pitchspot simulate`")
    parser.add_argument("--weights", action="append", help="the model whose errors are measured")
    parser.add_argument("--rendered", type=int, default=34, help=f"matches of {SECONDS} s")
    parser.add_argument("--matches", type=int, default=900, help="that are not rendered")
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--output", "-o", type=Path, default=WEIGHTS)
    args = parser.parse_args()

    spotter = Spotter(args.weights)
    rendered = [
        filmed(args.folder / f"fit-{number}.mp4", staged(number, args.tracking), spotter)
        for number in range(args.rendered)
    ]
    others = (Truth.of(staged(args.rendered + number, args.tracking)) for number in range(args.matches))
    weights = fit(lessons(rendered, others, np.random.default_rng(0)), args.steps)
    safetensors.torch.save_file(weights, args.output)


if __name__ == "__main__":
    main()
