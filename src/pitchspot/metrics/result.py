"""What scoring returns, and the table that shows it."""

from dataclasses import dataclass, field
from typing import Any

from pitchspot.messages import one_line

_COUNTED = ("labels", "predictions", "hits", "precision", "recall")


@dataclass(frozen=True)
class Counts:
    """One class's labels, scored predictions and hits, at its widest tolerance."""

    labels: int
    predictions: int
    hits: int

    @property
    def precision(self) -> float:
        """The share of the predictions that are hits; 0 if there are none."""
        return self.hits / max(self.predictions, 1)

    @property
    def recall(self) -> float:
        """The share of the labels that were found; 0 if there are none."""
        return self.hits / max(self.labels, 1)

    def as_dict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in _COUNTED}


@dataclass(frozen=True)
class Result:
    """A metric's `score`, from 0 to 1, and the average precision of each class.

    `notes` say what may have changed the score without being the model's doing, such as a video without
    predictions. Printing a result gives the table that `pitchspot evaluate` prints.
    """

    metric: str
    score: float
    per_class: dict[str, float]
    counts: dict[str, Counts] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        counts = {name: counts.as_dict() for name, counts in self.counts.items()}
        result = {"metric": self.metric, "score": self.score, "per_class": self.per_class}
        return result | ({"counts": counts} if counts else {})

    def __str__(self) -> str:
        rows = [["class", "AP", *(_COUNTED if self.counts else ())]]
        for name, value in self.per_class.items():
            counts = self.counts[name].as_dict().values() if self.counts else ()
            rows.append(
                [one_line(name), *(f"{n:.3f}" if isinstance(n, float) else str(n) for n in (value, *counts))]
            )
        rows = [*(rows if self.per_class else []), [f"{self.metric} score", f"{self.score:.3f}"]]
        widths = [max(len(row[place]) for row in rows if place < len(row)) for place in range(len(rows[0]))]
        return "\n".join(
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
        )
