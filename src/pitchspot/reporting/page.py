"""The report as one HTML file, with no script and nothing outside it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from pitchspot.events import Labels
from pitchspot.files import write_text
from pitchspot.match_clock import MatchClock
from pitchspot.messages import one_line
from pitchspot.possession.spells import LONGEST_HOLD_S
from pitchspot.reporting.caveats import gaps, standing
from pitchspot.reporting.figures import figures, in_words
from pitchspot.reporting.match import Match
from pitchspot.reporting.momentum import momentum
from pitchspot.reporting.pictures import pictures_of
from pitchspot.review.names import class_title, team_colours
from pitchspot.spans import Span
from pitchspot.video import VideoReader

MOST_SHOTS = 40
MOVES = 4  # shared between the teams
PICTURES_OF_A_MOVE = 4


def write_report(
    reader: VideoReader,
    labels: Labels,
    path: Path,
    *,
    clock: MatchClock,
    min_score: float,
    title: str,
    notes: Sequence[str] = (),
) -> None:
    """`labels` holds this one video's events, at `min_score` or above, and the time that was reviewed.

    `notes` are warnings for the top of the page.
    """
    match = Match(labels.events, clock)
    periods = clock.periods
    labelled = [Span(*span) for span in labels.intervals[["start", "end"]].to_numpy()]
    all_shots = match.table[match.table["kind"] == "shot"]
    shots = all_shots.nlargest(MOST_SHOTS, "score").sort_index()
    moves = _longest_moves(match)
    pictured = [_spread(move) for move in moves]
    pictures = pictures_of(reader, pd.concat([shots, *pictured]))

    def card(event: pd.Series, caption: str) -> dict[str, Any]:
        return {"picture": pictures.get(event.name), "clock": match.clock(event), "caption": caption}

    def strip(move: pd.DataFrame, shown: pd.DataFrame) -> dict[str, Any]:
        numbers, last = (move["kind"] == "play").cumsum(), move.iloc[-1]
        return {
            "team": last["team"],
            "passes": numbers.iloc[-1],
            "clock": match.clock(move.iloc[0]),
            "length": in_words(np.fmax(last["end_time"], last["time"]) - move["time"].iloc[0]),
            "ending": "a shot"
            if last["kind"] == "shot"
            else "a lost pass"
            if last["outcome"] == "lost"
            else "",
            "cards": [
                card(kick, f"Pass {numbers[index]}" if kick["kind"] == "play" else class_title(kick["event"]))
                for index, kick in shown.iterrows()
            ],
        }

    page = _template().render(
        title=title,
        length=in_words(sum(period.span.length for period in periods)),
        has_clock=bool(clock.halves),
        count=len(match.table),
        teams=match.teams,
        colours=team_colours(match.teams),
        standing=standing(match, labelled, min_score),
        notes=notes,
        gaps=list(gaps(match)),
        figures=figures(match),
        halves=[
            (period.title, figures(match, index)) for index, period in enumerate(periods) if len(periods) > 1
        ],
        chart=momentum(match),
        shot_count=len(all_shots),
        shots=[card(shot, shot["team"]) | {"team": shot["team"]} for _, shot in shots.iterrows()],
        moves=list(map(strip, moves, pictured)),
        longest_hold=in_words(LONGEST_HOLD_S),
    )
    write_text(path, page)


def _longest_moves(match: Match) -> list[pd.DataFrame]:
    moves, sides = match.moves(), match.teams or [""]
    by_side = ([move for move in moves if move["team"].iloc[0] == side] for side in sides)
    return [move for own in by_side for move in own[: MOVES // len(sides)]]


def _spread(move: pd.DataFrame) -> pd.DataFrame:
    """Its first and last kicks, and some evenly between."""
    return move.iloc[np.unique(np.linspace(0, len(move) - 1, PICTURES_OF_A_MOVE).round().astype(int))]


def _template() -> jinja2.Template:
    def plain(value: Any) -> Any:
        return (
            one_line(value) if type(value) is str else round(value, 3) if isinstance(value, float) else value
        )

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pitchspot.reporting", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")
