"""The one table of what people and tools call the columns and words of a list of events.

Names are as `plain` gives them. Of a column's names, the first that a table has is used.
"""

import re

from pitchspot.events import COLUMNS, SOURCE

_SPELLINGS = {
    "video_id": "videoid video videoname videofile videopath vid vídeo filename file mediafile mediafilename"
    " mediafilepath recording matchid match gameid game partido spiel timeline",
    "event": "event label class code row rowname behavior behaviour category eventname eventtype typename"
    " typeprimary typedisplayname actiontype action type tag evento ereignis aktion événement categoria"
    " categoría kategorie catégorie name",
    "score": "score confidence",
    "team": "team teamname equipo equipe équipe mannschaft squadra teamid",
    "outcome": "outcome outcomename outcometype outcometypedisplayname passoutcome passoutcomename"
    " passresult passaccurate result resultname resultado ergebnis success successful completed accurate",
    # Times. Each of these names may end in one of UNITS.
    "time": "videotime videotimestamp time timestamp eventtime clicktime click tiempo zeit temps",
    "start": "start starttime begin begintime inicio anfang beginn début inizio from",
    "position": "position",  # SoccerNet's and Dartfish's start, in milliseconds or as a clock
    "end": "end endtime stop stoptime fin ende fine to",
    "duration": "duration",
    # Columns that say something of the others.
    "half": "half period matchperiod periodid periodname perioddisplayname",
    "name": "name",  # a tagging tool's own for each event, such as `Pass (2)`
    "status": "status behaviortype",  # BORIS gives an event that lasts a second row, marked STOP
    # Only a feed has these. Its start is the kick, its end the arrival, and its places are on the pitch.
    "feed": "startx xstart locationx coordinatesx passendlocation teamid playerid periodid typeid matchperiod"
    " expandedminute",
    "blank is complete": "playpattern playpatternname",  # StatsBomb gives only a failed pass an outcome
}
SPELLINGS = {meaning: tuple(names.split()) for meaning, names in _SPELLINGS.items()}
SPELLINGS |= {name: (name.replace("_", ""),) for name in COLUMNS if name not in SPELLINGS}
NEED_A_UNIT = ("event", "")  # as the name of a time, such as `eventSec` or `frame`

# In a timeline, other columns are the analyst's labels, whatever they are called.
ROW_NAMES = ("row", "rowname", "code")
TIMELINE_SPELLINGS = {
    "video_id": ("timeline", *SPELLINGS["video_id"]),
    "event": (*ROW_NAMES, "behavior", "behaviour", "category", *SPELLINGS["event"]),
    "score": ("confidence",),
    "time": ("eventtime", "clicktime", "click", "time"),
    **{meaning: SPELLINGS[meaning] for meaning in ("team", "outcome", "name", "status")},
}

# The endings of a time's name, and their seconds; None is a frame. Of two columns, the earlier is used.
UNITS = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 0.001),
    **dict.fromkeys(("frame", "frames", "framenumber", "frameid"), None),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
}

_OUTCOMES = {
    "complete": "complete completed success successful accurate kept retained good ok yes y true 1 + ✓ ✔"
    " completo completado réussi erfolgreich angekommen",
    "lost": "lost incomplete incompleted notcomplete notcompleted unsuccessful notsuccessful inaccurate"
    " notaccurate fail failed failure miss missed misplaced intercepted interception turnover blocked out"
    " offside passoffside bad no n false 0 ✗ ✘ incompleto fallado raté fehlpass",
}
OUTCOMES = tuple(_OUTCOMES)
_OUTCOME_OF = {word: outcome for outcome, words in _OUTCOMES.items() for word in words.split()}

# As spreadsheets, R, pandas and JSON write them. Letter case counts: NAN is Nantes.
MISSING = {
    *("", "-", "nan", "NaN", "NA", "na", "<NA>", "N/A", "n/a", "#N/A", "NaT"),
    *("null", "NULL", "None", "none", "not applicable"),
}

# The rows in which a timeline marks where the halves start and end.
PERIOD_ROW = re.compile(
    r"offsets|(start|end)?(of)?([12]h|h[12]|et[12]|(1st|2nd|first|second)(half|period)|(half|period)[12]"
    r"|halftime|fulltime|matchperiods?|periods?)(start|end)?"
)

TOTAL_ROW = re.compile(r"(grand)?totals?|sum|summe|gesamt|totale")  # in the first cell of a sheet's last row

_DECORATION = re.compile(r"[(\[](s|secs?|seconds|[hms:.0]*:[hms:.0]*)[)\]]|[\W_]")
_OURS = {name.replace("_", "") for name in COLUMNS}


def plain(name: str) -> str:
    """A column's name as it is compared: `Video ID` and `time (s)` give `videoid` and `time`."""
    return _DECORATION.sub("", name.casefold())


def own_name(name: str) -> str:
    """A name for a user's column under which it is never taken for one of ours."""
    return f"{name} (own)" if plain(name) in _OURS else name.title() if name == SOURCE else name


def outcome_of(word: str) -> str:
    """`complete` or `lost` for any of their spellings. Another word stays as it is."""
    return _OUTCOME_OF.get(re.sub(r"(?<=[a-z])[ _-]+|\.0?$", "", word.strip().casefold()), word)
