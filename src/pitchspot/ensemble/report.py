"""What a search found, with the count and an interval beside each score, and what that supports."""

from dataclasses import asdict, dataclass
from typing import Any

from pitchspot.formats.text import listed
from pitchspot.metrics.intervals import Interval


@dataclass(frozen=True)
class Row:
    """A model's or a blend's score on the videos of the search, and on the held-out ones."""

    name: str
    search: float
    search_interval: Interval
    held_out: float | None = None
    held_out_interval: Interval | None = None


@dataclass(frozen=True)
class Addition:
    name: str
    share: float  # of the blend when it joined
    weight: float  # in the final blend
    score: float
    gain: float | None


@dataclass(frozen=True)
class Report:
    metric: str
    search_videos: list[str]
    held_out_videos: list[str]
    search_labels: int
    held_out_labels: int
    candidates: list[Row]
    members: list[Addition]
    radii: dict[str, float]
    ensemble: Row
    best_single: Row  # chosen on the videos of the search, as the ensemble is
    plain_average: Row
    random_peaks: Row
    lead_interval: Interval | None  # of the ensemble over the best single model, on held-out videos

    @property
    def verdict(self) -> str:
        ours, single, chance = (
            row.held_out or 0 for row in (self.ensemble, self.best_single, self.random_peaks)
        )
        if not (self.lead_interval and self.ensemble.held_out_interval):
            return "No video was held out: the ensemble was tuned on what it is scored on, which flatters it."
        opening = f"On {_labels(self.held_out_labels)} of held-out videos the ensemble"
        lead = f"the best single model by {ours - single:.4f}"
        if self.ensemble.held_out_interval.low <= chance:
            return f"{opening} is no better than chance: it scores {ours:.4f}, and random peaks {chance:.4f}."
        if ours <= single:
            return f"{opening} is no better than the best single model, {self.members[0].name}."
        if self.lead_interval.low <= 0:
            return f"{opening} leads {lead}, which could be luck."
        return f"{opening} beats {lead} (95% interval {self.lead_interval})."

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict}

    def __str__(self) -> str:
        summary = [self.ensemble, self.best_single, self.plain_average, self.random_peaks]
        width = max(len(row.name) for row in [*self.candidates, *summary])

        def line(name: str, *cells: str | float | Interval | None) -> str:
            texts = (f"{cell:.4f}" if isinstance(cell, float) else str(cell or "-") for cell in cells)
            return name.ljust(width) + "".join(map(str.rjust, texts, (10, 16, 10, 16)))

        def table(title: str, rows: list[Row]) -> list[str]:
            header = line(title, "search", "95% interval", "held-out", "95% interval")
            return [header, *(line(*vars(row).values()) for row in rows), ""]

        lines = [f"Metric: {self.metric}"]
        lines += [f"Search: {_labels(self.search_labels)} in {listed(self.search_videos)}"]
        held_out = f"{_labels(self.held_out_labels)} in {listed(self.held_out_videos)}"
        lines += [f"Held out: {held_out if self.held_out_videos else 'nothing'}", ""]
        lines += table("candidate", self.candidates)
        lines += [line("member", "share", "weight", "search", "gain")]
        lines += [line(one.name, f"{one.share:.1f}", one.weight, one.score, one.gain) for one in self.members]
        lines += [f"Peak radius of {name}: {seconds:g} s" for name, seconds in self.radii.items()]
        return "\n".join([*lines, "", *table("result", summary), self.verdict])


def _labels(count: int) -> str:
    return f"{count} label{'s' * (count != 1)}"
