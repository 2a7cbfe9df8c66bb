"""What a run gives for each video, and for all of them."""

from collections import Counter
from dataclasses import dataclass, field

from pitchspot.events import Events
from pitchspot.scores import SCORED, Scores

NOT_ENDED = "the run has not ended"


@dataclass
class Result:
    """One video's scores and events in the stretch that was asked for. A draft will be followed by more."""

    video_id: str
    is_draft: bool = False
    scores: Scores | None = None  # none if nothing was read
    events: Events = field(default_factory=Events)
    problems: list[str] = field(default_factory=list)  # one line each
    error: Exception | None = None  # that refused the video or broke it off
    lacks: str | None = None  # the first problem that running again could mend
    efforts: Counter[str] = field(default_factory=Counter)  # the rows that each scored
    in_replays: int = 0  # events that were left out

    def lack(self, problem: str) -> "Result":
        self.lacks = self.lacks or problem
        self.problems.append(problem)
        return self


@dataclass
class Outcome:
    """The sum of a run's results, without their scores: a season's would fill the memory."""

    found: dict[str, Events] = field(default_factory=dict)  # for each video that was read, whole or in part
    problems: list[str] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)
    unfinished: bool = False  # whether running again could do better
    best_score: float = 0.0
    efforts: Counter[str] = field(default_factory=Counter)
    replays: int = 0
    in_replays: int = 0

    def add(self, result: Result) -> None:
        self.problems += result.problems
        self.errors += [result.error] if result.error else []
        self.unfinished |= bool(result.lacks)
        if (scores := result.scores) is not None:
            self.found[result.video_id] = result.events
            self.best_score = float(scores.probabilities[scores.state == SCORED].max(initial=self.best_score))
            self.efforts += result.efforts
            self.replays += sum(one.start < scores.end and one.end > scores.start for one in scores.replays)
            self.in_replays += result.in_replays

    @property
    def events(self) -> Events:
        return Events.concat(self.found.values()).sorted()

    @property
    def effort(self) -> str:
        """`effort standard`, or `effort standard on 60%, quick on 40%`."""
        total = self.efforts.total()
        shares = [f"{name} on {max(rows / total, 0.01):.0%}" for name, rows in self.efforts.most_common()]
        return f"effort {', '.join(shares if len(shares) > 1 else self.efforts)}"

    @property
    def left_out(self) -> str:
        """A sentence on the replays."""
        if not self.replays:
            return "No replay was found, so no event was left out."
        return f"Left out {counted(self.in_replays, 'event')} in {counted(self.replays, 'replay')}."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
