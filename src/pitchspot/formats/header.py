"""What the columns of a table mean, under the names that people and analysis tools give them."""

from collections.abc import Sequence

from pitchspot.events import COLUMNS
from pitchspot.formats.fields import PLACES, plain

# Names are as `plain` gives them. Of a column's names, the first that a table has is used.
_FIELDS = {
    "video_id": "videoid video videoname videofile videopath vid vídeo filename file recording"
    " matchid match gameid game partido spiel timeline",
    "time": "time times seconds timestamp timesec timeseconds eventtime eventsec clicktime click"
    " second secs sec tiempo zeit temps",
    "event": "event label class code row rowname category eventname eventtype action type tag"
    " evento ereignis categoria categoría kategorie catégorie name",
    "score": "score confidence",
    **{name: plain(name) for name in COLUMNS[4:]},
    "team": "team teamname",
}
# Where there is no time, it follows from one of these.
_MOMENTS = {
    "milliseconds": "timems timestampms milliseconds",
    "start": "start starttime starts startsec startseconds begin inicio anfang beginn début inizio",
    "position": "position",  # SoccerNet's and Dartfish's: milliseconds, or a clock
    "frame": "frame framenumber frameid",
}
_ENDS = {
    "end": "end endtime ends endsec endseconds stop stoptime fin ende fine",
    "duration": "duration durations",
}
_MINUTES = {"minutes": "minute minutes mins min"}
# In a list of spans, other columns are the analyst's labels, whatever they are called.
_TIMELINE_FIELDS = {
    "video_id": f"videoid timeline {_FIELDS['video_id']}",
    "time": "eventtime clicktime click time",
    "event": f"row rowname code category {_FIELDS['event']}",
    "score": "confidence",
    **{name: _FIELDS[name] for name in ("team", "outcome")},
}


class Header:
    """`places` has the place of each column that is read. `in_section`: a line above names the class."""

    def __init__(self, cells: Sequence[str], in_section: bool = False) -> None:
        self.cells, self._names = cells, [plain(cell) for cell in cells]
        span = self._span(in_section)
        self.is_timeline = in_section or bool(span)
        places = self._find(
            _TIMELINE_FIELDS if self.is_timeline and "videoid" not in self._names else _FIELDS
        )
        if in_section:  # LongoMatch's Name is the event's own
            places.pop("event", None)
        if "duration" in span:  # such a list has no moment within the span
            places.pop("time", None)
        if span:
            places = {name: place for name, place in places.items() if place not in span.values()} | span
        elif "time" not in places:
            places |= self._first(_MOMENTS)
        elif self._names[places["time"]].startswith("sec"):
            places |= self._find(_MINUTES)
        self.places = places
        self.named = "video_id" in self.places and self._names[self.places["video_id"]] != "timeline"
        found = {
            "time": self.places.keys() & {"time", *_MOMENTS},
            "event": in_section or "event" in self.places,
        }
        self.lacks = [name for name, there in found.items() if not there]

    def repeated(self) -> list[str]:
        """The columns that are there twice, so that either could be meant."""
        wanted = (name for name in (*COLUMNS[:4], *PLACES, *_MOMENTS) if name in self.places)
        return [name for name in wanted if self._names.count(self._names[self.places[name]]) > 1]

    def _span(self, in_section: bool) -> dict[str, int]:
        """The two columns that bound each row's span, if the table is a list of spans."""
        start, end = self._first({name: _MOMENTS[name] for name in ("start", "position")}), self._first(_ENDS)
        if "time" in self._find(_FIELDS) and not in_section and "row" not in self._names:
            # Beside a time, a duration or a position is only a note, and in our own layout so is a span.
            return start | end if "start" in start and "end" in end and "videoid" not in self._names else {}
        return start | end if start and end else {}

    def _first(self, columns: dict[str, str]) -> dict[str, int]:
        return dict(list(self._find(columns).items())[:1])

    def _find(self, columns: dict[str, str]) -> dict[str, int]:
        found = {
            column: [name for name in text.split() if name in self._names] for column, text in columns.items()
        }
        return {column: self._names.index(names[0]) for column, names in found.items() if names}
