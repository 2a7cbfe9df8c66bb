"""The report as one HTML file, with no script and nothing outside it."""

from pathlib import Path
from typing import Any, Unpack

import jinja2
import numpy as np
import pandas as pd

from pitchspot.coverage import covered
from pitchspot.events import Events
from pitchspot.files import write_text
from pitchspot.formats.any_format import Source
from pitchspot.formats.outputs import REPORT, check_output
from pitchspot.messages import one_line
from pitchspot.pitch.markings import LENGTH, WIDTH
from pitchspot.possession.names import kits_of
from pitchspot.possession.spells import LONGEST_HOLD_S
from pitchspot.postprocess import DEFAULT_MIN_SCORE
from pitchspot.reporting.caveats import gaps, standing
from pitchspot.reporting.figures import figures, in_words
from pitchspot.reporting.maps import MARGIN, arrows, pitch_lines, side_maps
from pitchspot.reporting.match import SHORTEST_MOVE, Match
from pitchspot.reporting.momentum import momentum
from pitchspot.reporting.pictures import pictures_of
from pitchspot.review.chosen import Choice, Chosen, choose_events
from pitchspot.review.names import SHIRTS, class_title, team_colours
from pitchspot.spans import WHOLE, describe_spans
from pitchspot.video.find import Paths

MOST_SHOTS = 40
PICTURES_OF_A_MOVE = 4
_PALE = 170  # in luma: a lighter kit needs a dark edge on the drawn pitch


def report(
    video: Paths,
    events: Source,
    output: str | Path | None = None,
    *,
    title: str | None = None,
    min_score: float = DEFAULT_MIN_SCORE,
    **choice: Unpack[Choice],
) -> Path:
    """Write the coach's page, as `pitchspot report` does, and return its path.

    `events` is a file, saved scores, or a DataFrame such as `spot` returns.
    """
    return write_report(choose_events(video, events, min_score=min_score, **choice), output, title, min_score)


def write_report(chosen: Chosen, output: str | Path | None, title: str | None, min_score: float) -> Path:
    """`min_score` is the one that the events were chosen by."""
    reader, periods, name = chosen.reader, chosen.clock.periods, chosen.reader.path.stem.strip()
    path = Path(output or f"{name}-report.html")
    check_output(path, REPORT, chosen.inputs)
    match = Match(
        chosen.labels.events, chosen.clock, covered(chosen.unfiltered.table) or [WHOLE], title or name
    )
    trust, kits = standing(match, chosen.labels, min_score), kits_of(Events(match.table))
    colours = team_colours({team: kits.get(team) for team in match.teams})
    all_shots = match.table[match.table["kind"] == "shot"]
    shots = all_shots.nlargest(MOST_SHOTS, "score").sort_index()
    moves = [(move, _spread(move)) for move in match.longest_moves()]
    pictures = pictures_of(reader, pd.concat([shots, *(shown for _, shown in moves)]))
    notes = [*chosen.notes]
    if not chosen.whole:
        notes.append("Some events of the file could not be used, and are not counted.")
    if reader.lost:
        notes.append(f"The video is damaged or missing from {describe_spans(reader.lost)}.")
    page = _template().render(
        title=title or name,
        match=match,
        has_clock=bool(chosen.clock.halves),
        colours=colours,
        pale=[team for team, colour in colours.items() if _luma(colour) > _PALE],
        standing=trust,
        notes=notes,
        gaps=list(gaps(match, trust.checked)),
        figures=figures(match, trust.checked),
        halves=[
            (period.title, figures(match, trust.checked, index))
            for index, period in enumerate(periods)
            if len(periods) > 1 and match.seconds_in([period])
        ],
        maps=side_maps(match),
        shows_outcomes=trust.checked and (match.table["outcome"] == "lost").any(),
        chart=momentum(match, trust.checked),
        shot_count=len(all_shots),
        shots=shots,
        moves=moves,
        pictures=pictures,
    )
    write_text(path, page)
    return path


def _luma(colour: str) -> float:
    return float(np.dot(list(bytes.fromhex(colour[1:])), (0.299, 0.587, 0.114)))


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
    environment.globals |= {
        "shirts": SHIRTS,
        "in_words": in_words,
        "class_title": class_title,
        "longest_hold": in_words(LONGEST_HOLD_S),
        "shortest_move": SHORTEST_MOVE,
        "size": (LENGTH, WIDTH),
        "margin": MARGIN,
        "pitch_lines": pitch_lines(),
        "arrows": arrows,
    }
    return environment.get_template("report.html")
