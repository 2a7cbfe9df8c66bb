"""The steps of `events_of` over the last few seconds of an endless video."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from pitchspot.events import Events
from pitchspot.postprocess.events import as_events, described, margins_of, peaks_of
from pitchspot.postprocess.peaks import Radii
from pitchspot.postprocess.teams import CONTEXT_S, TeamReader, wait_of
from pitchspot.scores import Scores, join


def follow_events(
    parts: Iterable[Scores], min_score: float, radii: Radii = None, named: Mapping[str, str] | None = None
) -> Iterator[Events]:
    """The events of consecutive parts, each as soon as it is final, with the kits as they are known so far.

    If the parts end in an error, the events that were waiting come before it.
    """
    teams = TeamReader(named or {})
    held: list[Scores] = []
    waiting: list[tuple[float, tuple]] = []  # each event, and the time up to which it needs scores
    picked = -math.inf  # the peaks that are more than their margin before this have been taken
    for part in _closed_on_error(parts):
        teams.see(part)
        scores, margins = join([*held, part]), margins_of(part.classes, radii)
        reached = scores.end - 0.5 / scores.rate if part.cut else math.inf

        recent = scores.between(picked - 4 * margins.max(), math.inf)
        peaks = peaks_of(recent, min_score, radii)
        final_at = recent.times[peaks.rows] + margins[peaks.classes]
        if (new := (picked <= final_at) & (final_at < reached)).any():
            found = as_events(recent, peaks.chosen(new)).table.itertuples(index=False)
            waiting += [(event.time + wait_of(event.event, part), event) for event in found]

        if due := [event for needed, event in waiting if needed <= reached]:
            yield described(Events.from_rows(due), scores, teams)
            waiting = [(needed, event) for needed, event in waiting if needed > reached]
        held, picked = [scores.between(reached - 4 * margins.max() - CONTEXT_S, math.inf)], reached


def _closed_on_error(parts: Iterable[Scores]) -> Iterator[Scores]:
    part = None
    try:
        for part in parts:
            yield part
    except Exception:
        if part is not None and part.cut:
            yield replace(part.between(part.end, math.inf), cut=False)
        raise
