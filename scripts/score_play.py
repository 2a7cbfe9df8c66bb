"""Print how well teams, arrivals, outcomes and possession are read in simulated matches.

    python scripts/score_play.py FOLDER [--matches 5] [--seconds 120] [--view broadcast] [--tracking DIR]

Each match is rendered into FOLDER with its truth, unless it is there already. Figures are for the events that
the default threshold finds, and an empty team or outcome counts as wrong.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from true_play import STOPPAGES, Truth, filmed

from pitchspot import Events, Spotter
from pitchspot.classes import KICKS, PASSES
from pitchspot.possession.spells import possession
from pitchspot.simulation.dataset import film_match

FOUND_WITHIN_S, ARRIVAL_WITHIN_S = 0.35, 0.3


def compare(truth: Truth, events: Events) -> tuple[pd.DataFrame, dict[str, list]]:
    """The true kicks that were found, beside their events; and each side's true and found totals."""
    contacts, table = truth.contacts(), events.table
    pairs = pd.merge_asof(
        contacts[contacts["event"].isin(KICKS) & contacts["sure"]].astype({"event": object}),
        table.astype({"event": object}),
        on="time",
        by="event",
        direction="nearest",
        tolerance=FOUND_WITHIN_S,
    ).dropna(subset="score")
    names = [*events.teams, "nobody", "nobody"][:2]
    names = max(names, names[::-1], key=lambda order: (np.take(order, pairs["side"]) == pairs["team"]).sum())
    pairs["right_team"] = np.take(names, pairs["side"]) == pairs["team"]
    pairs["changes"] = pairs["side"].diff().fillna(0) != 0
    pairs["both_right"] = pairs["right_team"] & pairs["right_team"].shift(fill_value=False)

    live, spells = contacts[~contacts["event"].isin([*STOPPAGES, "shot"])], possession(events)
    passes = contacts[contacts["event"].isin(PASSES)]
    totals = {
        "possession": [
            [(live["arrival"] - live["time"])[live["side"] == side].sum() for side in (0, 1)],
            [(spells["end"] - spells["start"])[spells["team"] == name].sum() for name in names],
        ],
        "completion": [
            [passes["kept"].sum(), (~passes["kept"]).sum()],
            [(table["outcome"] == outcome).sum() for outcome in ("complete", "lost")],
        ],
    }
    return pairs, totals


def report(matches: Iterable[tuple[Truth, Events]]) -> None:
    tables, totals = zip(*(compare(*match) for match in matches), strict=True)
    pairs = pd.concat(tables, ignore_index=True)
    passes = pairs[pairs["event"].isin(PASSES)]
    complete, lost = passes[passes["kept"]], passes[~passes["kept"]]
    flags = {
        "team": pairs["right_team"],
        "changes of team seen": pairs["both_right"][pairs["changes"]],
        "arrival": (complete["end_time"] - complete["arrival"]).abs() <= ARRIVAL_WITHIN_S,
        "complete passes called complete": complete["outcome"] == "complete",
        "lost passes called lost": lost["outcome"] == "lost",
        "passes with an outcome": passes["outcome"] != "",
    }
    for name, right in flags.items():
        print(f"{name}: {right.sum()} of {len(right)}, {right.mean():.0%}")
    for name, some in {"all passes": passes, "those with one": passes[passes["outcome"] != ""]}.items():
        right = some["outcome"] == np.where(some["kept"], "complete", "lost")
        print(f"balanced accuracy of outcomes, {name}: {right.groupby(some['kept']).mean().mean():.2f}")
    for name in totals[0]:
        counts = np.array([one[name] for one in totals], float)  # match, true or found, side or outcome
        (true, found), shares = (
            counts.sum(0)[:, 0] / counts.sum((0, 2)),
            counts[..., 0] / counts.sum(2).clip(1e-9),
        )
        off = np.abs(shares[:, 1] - shares[:, 0]).mean()
        print(f"{name}: {found:.1%}, truly {true:.1%}; one match is {100 * off:.1f} points off, on average")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--matches", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--height", type=int, default=720)
    parser.add_argument("--view", default="broadcast")
    parser.add_argument(
        "--tracking", type=Path, help="a folder of real tracks, to act out their held-out end"
    )
    parser.add_argument("--weights", action="append")
    args = parser.parse_args()

    spotter, size, matches = Spotter(args.weights), (round(args.height * 8 / 9) * 2, args.height), []
    name = f"real-{args.view}" if args.tracking else args.view
    for seed in range(args.matches):
        film = film_match(seed, args.seconds, size, args.view, tracking=args.tracking)
        truth, scores = filmed(args.folder / f"{name}-{seed}.mp4", film, spotter)
        matches.append((truth, spotter.events(scores)))
    report(matches)


if __name__ == "__main__":
    main()
