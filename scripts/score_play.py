"""Print how well teams, arrivals, outcomes and possession are read in simulated matches.

    python scripts/score_play.py FOLDER [--matches 5] [--seconds 120] [--height 720] [--weights W]

Each match is rendered into FOLDER with a table of its true contacts, unless it is there already. Figures are
for the events that the default threshold finds, and an empty team or outcome counts as wrong.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from pitchspot import Events, Spotter
from pitchspot.classes import CONTACTS, KICKS, PASSES
from pitchspot.possession.spells import possession

FOUND_WITHIN_S, ARRIVAL_WITHIN_S = 0.35, 0.3
STOPPAGES = ("out", "goal", "foul")


def render(video: Path, seed: int, seconds: float, height: int) -> None:
    from pitchspot.simulation.dataset import film_match, write_match

    film = film_match(seed, seconds, (round(height * 8 / 9) * 2, height))
    write_match(video, film)
    rows = [
        (one.time, one.kind if one.kind in STOPPAGES else one.label, one.team)
        for one in film.match.contacts
        if one.time < seconds
    ]
    pd.DataFrame(rows, columns=["time", "event", "side"]).to_csv(video.with_suffix(".csv"), index=False)


def with_sequels(contacts: pd.DataFrame) -> pd.DataFrame:
    """Each contact, with when the next one came and whether its team still had the ball then."""
    contacts = contacts[contacts["event"].isin([*CONTACTS, *STOPPAGES])].sort_values("time")
    following = contacts.shift(-1)
    kept = (following["side"] == contacts["side"]) & (following["event"] != "out")
    return contacts.assign(arrival=following["time"], kept=kept).dropna()


def compare(truth: pd.DataFrame, events: Events) -> tuple[pd.DataFrame, np.ndarray]:
    """The true kicks that were found, beside their events; and each side's true and found possession."""
    pairs = pd.merge_asof(
        truth[truth["event"].isin(KICKS)].astype({"event": object}),
        events.table.astype({"event": object}),
        on="time",
        by="event",
        direction="nearest",
        tolerance=FOUND_WITHIN_S,
    ).dropna(subset="score")
    names = [*events.teams, "nobody", "nobody"][:2]
    names = max(names, names[::-1], key=lambda order: (np.take(order, pairs["side"]) == pairs["team"]).sum())
    live, spells = truth[~truth["event"].isin([*STOPPAGES, "shot"])], possession(events)
    seconds = [
        [(live["arrival"] - live["time"])[live["side"] == side].sum() for side in (0, 1)],
        [(spells["end"] - spells["start"])[spells["team"] == name].sum() for name in names],
    ]
    return pairs.assign(right_team=np.take(names, pairs["side"]) == pairs["team"]), np.array(seconds)


def report(pairs: pd.DataFrame, seconds: np.ndarray) -> None:
    """`seconds` is (match, true or found, side)."""
    passes = pairs[pairs["event"].isin(PASSES)]
    complete, lost = passes[passes["kept"]], passes[~passes["kept"]]
    flags = {
        "team": pairs["right_team"],
        "arrival": (complete["end_time"] - complete["arrival"]).abs() <= ARRIVAL_WITHIN_S,
        "complete passes called complete": complete["outcome"] == "complete",
        "lost passes called lost": lost["outcome"] == "lost",
        "passes with an outcome": passes["outcome"] != "",
    }
    for name, right in flags.items():
        print(f"{name}: {right.sum()} of {len(right)}")
    for name, some in {"all passes": passes, "those with one": passes[passes["outcome"] != ""]}.items():
        right = some["outcome"] == np.where(some["kept"], "complete", "lost")
        print(f"balanced accuracy of outcomes, {name}: {right.groupby(some['kept']).mean().mean():.2f}")
    for name, (true, found) in {**dict(enumerate(seconds)), "all": seconds.sum(0)}.items():
        print(f"possession in match {name}: {found[0] / found.sum():.0%}, truly {true[0] / true.sum():.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--matches", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--height", type=int, default=720)
    parser.add_argument("--weights", action="append")
    args = parser.parse_args()

    spotter, results = Spotter(args.weights), []
    args.folder.mkdir(parents=True, exist_ok=True)
    for seed in range(args.matches):
        video = args.folder / f"match-{seed}.mp4"
        if not video.with_suffix(".csv").exists():
            render(video, seed, args.seconds, args.height)
        scores = spotter.scores(video)
        scores.save_in(args.folder / "scores")
        events = spotter.events(scores)
        results.append(compare(with_sequels(pd.read_csv(video.with_suffix(".csv"))), events))
    pairs, seconds = zip(*results, strict=True)
    report(pd.concat(pairs, ignore_index=True), np.array(seconds))


if __name__ == "__main__":
    main()
