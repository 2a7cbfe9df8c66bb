"""What a reader must know to trust the figures: where the events came from, and what they lack."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pitchspot.formats.text import listed
from pitchspot.reporting.figures import MOST_CLASSES, in_words
from pitchspot.reporting.match import Match
from pitchspot.review.names import USUAL_CLASSES, class_title
from pitchspot.spans import Span, pad_spans, subtract_spans

_REVIEW_REACH_S = 30.0  # a review labels only the seconds around its events, and stoppages have none
_MOSTLY = 0.9


class Standing(NamedTuple):
    title: str
    text: str
    trusted: bool = False


def standing(match: Match, labelled: Sequence[Span], min_score: float) -> Standing:
    """Whether the events were reviewed. `labelled` is the time between a label file's start and end rows."""
    table = match.table
    if not labelled:
        if len(table) and (table["score"] == 1).all():
            return Standing(
                "Tagged events",
                "The events are counted as given. Their file does not say whether they were reviewed.",
            )
        return Standing(
            "Not reviewed",
            f"A model found these events, and nobody has checked them. Some will be wrong or missing, so "
            f"read the figures as estimates. Events that score under {min_score:g} are not counted.",
        )
    spans = [period.span for period in match.periods]
    seconds = sum(span.length for span in spans)
    unseen = sum(span.length for span in subtract_spans(spans, pad_spans(labelled, _REVIEW_REACH_S)))
    by_score = int((table["accepted"] == "by score").sum()) if "accepted" in table else 0
    if by_score:
        text = f"Of {len(table):,} events, {by_score:,} were accepted by their score alone, unseen."
    else:
        text = "Only events that were accepted in a review are counted."
    if unseen > (1 - _MOSTLY) * seconds:
        text += f" The review did not reach {in_words(unseen)} of these {in_words(seconds)}."
    elif not by_score:
        return Standing("Reviewed", text, trusted=True)
    return Standing("Partly reviewed", text)


def gaps(match: Match) -> Iterator[str]:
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
    if len(passes) and not passes["outcome"].isin(["complete", "lost"]).any():
        yield "No pass has an outcome, so there is no completion rate."
    if absent := [
        class_title(kind, True).lower() for kind in USUAL_CLASSES if not (table["kind"] == kind).any()
    ]:
        yield f"The events include no {' or '.join(absent)}."
    if (more := table["kind"].nunique() - MOST_CLASSES) > 0:
        yield f"The rarest {more} of the classes are not shown."
    if match.left_out:
        yield f"Events outside the halves are not counted: there are {match.left_out:,}."
