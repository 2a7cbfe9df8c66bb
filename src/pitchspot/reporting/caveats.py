"""What a reader must know to trust the figures: where the events came from, and what they lack."""

from collections.abc import Iterator
from typing import NamedTuple

from pitchspot.events import Labels
from pitchspot.formats.text import listed
from pitchspot.reporting.figures import MOST_CLASSES, in_words
from pitchspot.reporting.match import Match
from pitchspot.review.entries import undecided_in
from pitchspot.review.names import USUAL_CLASSES, class_title
from pitchspot.spans import Span

_MOSTLY = 0.9


class Standing(NamedTuple):
    title: str
    text: str
    checked: bool = True  # whether a person saw nearly every event
    trusted: bool = False


def standing(match: Match, labels: Labels, min_score: float) -> Standing:
    """Whether the events were reviewed: by the verdicts that the review counted, or else by labelled time."""
    table, undecided = labels.events.table, undecided_in(labels.events)
    labelled = [Span(*span) for span in labels.intervals[["start", "end"]].to_numpy()]
    if undecided is None and not labelled:
        if len(table) and (table["score"] == 1).all():
            text = "The events are counted as given. Their file does not say whether they were reviewed."
            return Standing("Tagged events", text)
        return Standing(
            "Not reviewed",
            f"A model found these events, and nobody has checked them. Some will be wrong or missing, so "
            f"read the figures as estimates. Events that score under {min_score:g} are not counted.",
            checked=False,
        )
    by_score = int((labels.events.texts("accepted") == "by score").sum())
    seconds, seen = match.seconds_in(match.periods), match.seconds_in(match.periods, labelled)
    lacks = []
    if undecided:
        lacks.append(
            f"{undecided:,} {'event was' if undecided == 1 else 'events were'} left undecided. "
            f"Only the {len(table):,} accepted are counted, so the figures may be too low."
        )
    elif undecided is None and seen < _MOSTLY * seconds:
        lacks.append(
            f"The labels cover {in_words(seen)} of these {in_words(seconds)}, "
            "and do not say whether the rest was reviewed."
        )
    if by_score:
        lacks.append(f"Of {len(table):,} events, {by_score:,} were accepted by their score alone, unseen.")
    if not lacks:
        return Standing("Reviewed", "Only events that were accepted in a review are counted.", trusted=True)
    checked = len(table) - by_score >= _MOSTLY * (len(table) + (undecided or 0))
    return Standing("Partly reviewed", " ".join(lacks), checked)


def gaps(match: Match, checked: bool) -> Iterator[str]:
    """A sentence for each thing that the events cannot tell."""
    table = match.table
    passes = table[table["kind"] == "play"]
    if table.empty:
        return
    if not match.teams:
        yield "The events name no teams, so both sides are counted together, and there is no possession."
    elif len(match.teams) == 1:
        yield f"The events name only one team, {match.teams[0]}, so there is no possession."
    elif len(passes) and (known := (passes["team"] != "").mean()) < 0.75:
        yield f"Only {known:.0%} of the passes have a team, so the split between the teams is rough."
    if match.other_teams:
        yield f"Events of {listed(match.other_teams)} are counted as having no team."
    if not checked:
        yield "Possession and pass completion are given once the events have been reviewed."
    elif len(passes) and not passes["outcome"].isin(["complete", "lost"]).any():
        yield "No pass has an outcome, so there is no completion rate."
    if table["pitch_x"].isna().all():
        yield "No event has a place on the pitch, so there are no maps."
    if absent := [
        class_title(kind, True).lower() for kind in USUAL_CLASSES if not (table["kind"] == kind).any()
    ]:
        yield f"The events include no {' or '.join(absent)}."
    if (more := table["kind"].nunique() - MOST_CLASSES) > 0:
        yield f"The rarest {more} of the classes are not shown."
    if match.left_out:
        yield f"Events outside the halves are not counted: there are {match.left_out:,}."
