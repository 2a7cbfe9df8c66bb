"""Which column of a table holds what, going by its header and its first rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from pitchspot.events import COLUMNS, PITCH_COLUMNS
from pitchspot.formats.columns import (
    NEED_A_UNIT,
    OUTCOMES,
    ROW_NAMES,
    SPELLINGS,
    TIMELINE_SPELLINGS,
    UNITS,
    outcome_of,
    plain,
)
from pitchspot.formats.fields import PLACES, fits

_TIMES = ("time", "start", "position", "end", "duration")
_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})")
_SCORELINE = re.compile(r"\s*\d+ ?[-:\u2013] ?\d+\s*$")
_MINUTES = [ending for ending, unit in UNITS.items() if unit == 60]


class TimeColumn(NamedTuple):
    place: int
    unit: float | None  # in seconds; None is a frame
    minutes: int | None = None  # the place of a column of minutes beside these seconds


class Header:
    """`places` has the place of each column that is read, by its meaning, and `times` those that are times.

    A row is a moment, a span of a timeline, or an event of a feed with its start and its arrival.
    `in_section`: a line above names the class. `columns` are the cells of the first rows.
    """

    def __init__(
        self, cells: Sequence[str], in_section: bool = False, columns: Sequence[Sequence[Any]] = ()
    ) -> None:
        self.cells, self._names, self._columns = cells, [plain(cell) for cell in cells], columns
        self._place_of = {name: place for place, name in reversed(list(enumerate(self._names)))}
        self._is_ours = "videoid" in self._names
        self.is_feed = not (self._is_ours or in_section) and self._looks_like_a_feed()
        span = self._span(in_section)
        self.is_timeline = in_section or (bool(span) and not self.is_feed)
        spellings = TIMELINE_SPELLINGS if self.is_timeline and not self._is_ours else SPELLINGS

        self.times = span or self._moment()
        click = self._time(spellings["time"])
        if click and click.unit and self.is_timeline and "duration" not in span:
            self.times["time"] = click
        self.places = {meaning: column.place for meaning, column in self.times.items()}
        self.places |= dict(self._others(spellings))
        if in_section:  # LongoMatch's Name is the event's own
            self.places.pop("event", None)
        self.other_places = [] if {"video_id", "x"} <= set(cells) else list(self._give_back_places())

        self.named = self.name_of("video_id") not in ("", "timeline")
        found = {"time": self.times, "event": in_section or "event" in self.places}
        self.lacks = [name for name, there in found.items() if not there]

    def name_of(self, meaning: str) -> str:
        return self._names[self.places[meaning]] if meaning in self.places else ""

    @property
    def consumed(self) -> set[int]:
        """The columns that become ours. The others, and a `Result` or the like, travel with the events."""
        meanings = {*COLUMNS, *_TIMES} - ({"outcome"} if self.name_of("outcome") != "outcome" else set())
        return {place for meaning, place in self.places.items() if meaning in meanings}

    def repeated(self) -> list[str]:
        """The columns that are there twice, so that either could be meant."""
        wanted = (name for name in (*COLUMNS[:4], *PLACES, *_TIMES[1:3]) if name in self.places)
        return [name for name in wanted if self._names.count(self.name_of(name)) > 1]

    def _looks_like_a_feed(self) -> bool:
        names = set(self._names)
        start = self._time(SPELLINGS["start"])
        names_players = {"from", "to"} <= names and start is not None and self._names[start.place] != "from"
        return (names_players or not names.isdisjoint(SPELLINGS["feed"])) and names.isdisjoint(ROW_NAMES)

    def _span(self, in_section: bool) -> dict[str, TimeColumn]:
        """The two columns that bound each row, if the table has such."""
        starts, ends = self._first_time("start", "position"), self._first_time("end", "duration")
        if not (starts and ends):
            return {}
        ((first, start),), ((last, end),) = starts.items(), ends.items()
        moment = self._time(SPELLINGS["time"], NEED_A_UNIT)
        if moment and moment.unit and not in_section and "row" not in self._names:
            # Beside a time, a duration or a position is only a note, and outside a timeline so is a span.
            is_timeline = not (self._is_ours or self.is_feed or self._names[start.place] == "from")
            if (first, last) != ("start", "end") or not is_timeline:
                return {}
        if self._names[end.place] in SPELLINGS[last]:  # it names no unit of its own
            end = end._replace(unit=start.unit)
        return {first: start, last: end}

    def _moment(self) -> dict[str, TimeColumn]:
        moment, start = self._time(SPELLINGS["time"], NEED_A_UNIT), self._first_time("start", "position")
        return {"time": moment} if moment and (moment.unit or not start) else start

    def _first_time(self, *meanings: str) -> dict[str, TimeColumn]:
        for meaning in meanings:
            if column := self._time(SPELLINGS[meaning]):
                in_ms = self._names[column.place] == "position"
                return {meaning: column._replace(unit=UNITS["ms"]) if in_ms else column}
        return {}

    def _time(self, names: Sequence[str], with_a_unit: Sequence[str] = ()) -> TimeColumn | None:
        """A column of dates is the time of day, and is passed over. Frames are the last resort."""
        endings = [ending for ending in UNITS if len(ending) > 1 and ending not in _MINUTES]
        found = []
        for name, ending in [*product(names, UNITS), *product(with_a_unit, endings)]:
            place = self._first([name + ending])
            if place is None or self._are_all(place, _DATE):
                continue
            in_seconds = ending.startswith("sec")
            minutes = self._first([name + other for other in _MINUTES]) if in_seconds else None
            found.append(TimeColumn(place, UNITS[ending], minutes))
        timed = (
            column for column in found if column.unit and self._names[column.place] not in ("from", "to")
        )
        return next(timed, found[0] if found else None)

    def _others(self, spellings: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, int]]:
        taken = set(self.places.values())
        for meaning, names in spellings.items():
            if meaning in _TIMES or (place := self._first(names)) is None or place in taken:
                continue
            if self._could_be(meaning, place):
                yield meaning, place

    def _could_be(self, meaning: str, place: int) -> bool:
        """A `Score` may be 1-0, and a `Result` may be Goal: those are the file's own."""
        if meaning == "outcome" and self._names[place] != "outcome":
            return any(outcome_of(word) in OUTCOMES for word in set(map(str, self._cells_of(place))))
        return not (meaning == "score" and self._are_all(place, _SCORELINE))

    def _give_back_places(self) -> Iterator[str]:
        """Places in another frame than ours stay the file's own columns. Yields their names."""
        for group in (PLACES, PITCH_COLUMNS):
            given = {name: self.places[name] for name in group if name in self.places}
            as_we_write = self._is_ours or all(self.cells[place] == name for name, place in given.items())
            could_be_ours = not self.is_feed if group is PLACES else as_we_write
            if not (could_be_ours and all(fits(name, self._cells_of(at)) for name, at in given.items())):
                yield from (self.cells[self.places.pop(name)].strip() for name in given)

    def _first(self, names: Sequence[str]) -> int | None:
        return next((self._place_of[name] for name in names if name in self._place_of), None)

    def _cells_of(self, place: int) -> Sequence[Any]:
        return self._columns[place] if self._columns else ()

    def _are_all(self, place: int, pattern: re.Pattern[str]) -> bool:
        cells = [str(cell) for cell in self._cells_of(place)[:50] if cell != ""]
        return bool(cells) and all(map(pattern.match, cells))
