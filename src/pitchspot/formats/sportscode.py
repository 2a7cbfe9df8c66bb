"""Sportscode XML, the timeline format that analysis tools exchange.

An instance is a span, so the event's own time travels in a label, beside its other fields.
"""

import itertools
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pitchspot.errors import FormatError
from pitchspot.events import Events, Labels
from pitchspot.files import write_bytes
from pitchspot.formats.columns import PERIOD_ROW, own_name, plain
from pitchspot.formats.fields import (
    BETWEEN_VALUES,
    CLIP_END,
    CLIP_START,
    check_time,
    field_texts,
    from_records,
    joined,
    parse_seconds,
)
from pitchspot.formats.left_out import LeftOut
from pitchspot.formats.markup import read_xml
from pitchspot.formats.soccernet import ACTION_CLASSES, BALL_CLASSES
from pitchspot.formats.text import entry_errors, parse_name
from pitchspot.formats.timeline import PALETTE, clips_of, row_name
from pitchspot.messages import one_line
from pitchspot.times import format_time

MARGIN_S = 3.0  # the usual lead and lag
UNGROUPED = "Ungrouped"  # the column of labels without a group, as in Sportscode's own CSV

_GROUPS = {
    "score": "Confidence",
    "time": "Event time",
    "x": "Picture x",
    "y": "Picture y",
    "team": "Team",
    "outcome": "Outcome",
    "end_time": "End time",
    "end_x": "Picture end x",
    "end_y": "Picture end y",
    "pitch_x": "Pitch x",
    "pitch_y": "Pitch y",
    "end_pitch_x": "Pitch end x",
    "end_pitch_y": "Pitch end y",
}
_CLASS = "Event class"  # where the row's name is the team's as well
_FIELDS = {plain(group): name for name, group in (_GROUPS | {_CLASS: _CLASS}).items()}
_ELEMENTS = ("free_text", "pos_x", "pos_y")  # what other tools put beside the labels, and look for there


def write_sportscode(events: Events, path: str | Path, lead_s: float | None, lag_s: float | None) -> None:
    """Write an instance for each event, and a coloured row for each team and class."""
    events = events.sorted()
    extras = [name for name in events.extra_columns if name not in (CLIP_START, CLIP_END)]
    texts = {name: field_texts(events, name) for name in ("event", *_GROUPS, *extras)}
    # Another tool's rows are the analyst's own, and keep their names.
    own_rows = events.texts(CLIP_START) != ""
    root, codes = Element("file"), {}
    instances = SubElement(root, "ALL_INSTANCES")
    for row, clip in enumerate(clips_of(events, lead_s, lag_s, MARGIN_S)):
        fields = {name: one_line(column[row]) for name, column in texts.items()}
        code = fields["event"] if own_rows[row] else clip.name
        codes[code] = (fields["team"] if code != fields["event"] else "", fields["event"])
        instance = _add(
            instances, "instance", ID=row + 1, start=f"{clip.start:.3f}", end=f"{clip.end:.3f}", code=code
        )
        if code != fields["event"]:
            _add(instance, "label", group=_CLASS, text=fields["event"])
        _add_labels(instance, fields | {"score": f"{clip.score:.4f}"}, extras)
    rows = SubElement(root, "ROWS")
    for code, colour in zip(sorted(codes, key=codes.__getitem__), itertools.cycle(PALETTE)):
        red, green, blue = (257 * channel for channel in bytes.fromhex(colour[1:]))  # 16 bits each
        _add(rows, "row", code=code, R=red, G=green, B=blue)
    ElementTree.indent(root)
    # ASCII with character references reads the same whichever encoding an importer assumes.
    body = ElementTree.tostring(root, encoding="us-ascii")
    write_bytes(path, b'<?xml version="1.0" encoding="UTF-8"?>\n' + body + b"\n")


def _add_labels(instance: Element, fields: dict[str, str], extras: list[str]) -> None:
    for name in (*_GROUPS, *extras):
        for text in filter(None, fields[name].split(BETWEEN_VALUES)):
            if name in _ELEMENTS:
                SubElement(instance, name).text = text
            elif name == UNGROUPED:
                _add(instance, "label", text=text)
            else:
                group = _GROUPS.get(name) or one_line(str(name))
                taken = name in extras and plain(group) in _FIELDS
                _add(instance, "label", group=f"{group} (own)" if taken else group, text=text)


def _add(parent: Element, tag: str, **children: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = str(value)
    return element


def read_sportscode(path: str | Path) -> Labels:
    """The file's stem is the video_id."""
    records, sources, left_out = [], [], LeftOut()
    for number, instance in enumerate(_instances(Path(path)), 1):
        source = f"{path}, instance {number}"
        try:
            with entry_errors(source):
                record = _record(instance)
        except FormatError as error:
            left_out.faults.append(str(error))
            continue
        if record is None:
            left_out.early.append(instance.findtext("code", "").strip())
        elif CLIP_START in record and PERIOD_ROW.fullmatch(plain(name := record["event"])):
            if plain(name) == "offsets":  # Wyscout's row for them all
                name = next((text.text for text in instance.iter("text") if text.text), "a mark")
            left_out.period_marks.append(f"{name} at {format_time(float(record[CLIP_START]))}")
        else:
            records.append(record | {"video_id": Path(path).stem})
            sources.append(source)
    left_out.report(path, len(records))
    events = from_records(records, sources)
    # A club's Goal and Corner do not make its timeline one of SoccerNet's tasks.
    is_soccernet = set(events.classes) <= {*ACTION_CLASSES, *BALL_CLASSES}
    return Labels(events, metric=None if is_soccernet else "dfl", named=False, intact=not left_out.faults)


def holds_labels(path: str | Path) -> bool:
    """Whether a timeline has instances that pitchspot did not write."""
    groups = ({group.text for group in instance.iter("group")} for instance in _instances(Path(path)))
    return any(_GROUPS["time"] not in found for found in groups)


def _record(instance: Element) -> dict[str, Any] | None:
    """None if it ends before the video starts, as a feed's line-ups do."""
    code = instance.findtext("code", "").strip()
    if not code or not instance.findtext("start", "").strip() or not instance.findtext("end", "").strip():
        raise ValueError("needs a code, a start and an end")
    start, end = (parse_seconds(instance.findtext(name), True, name) for name in ("start", "end"))
    if end < start:
        raise ValueError(f"this {code[:40]} ends at {end:g} s, before its start at {start:g} s")
    if end < 0:
        return None
    middle = max(round((start + end) / 2, 6), 0)
    start, end = max(start, 0), check_time(end, "end")  # a lead may reach back before the video

    record: dict[str, Any] = _labels(instance)
    own_class, own_time = record.pop(_CLASS, ""), record.pop("time", "")
    team, row = record.get("team", ""), code.split()
    # Unless it has been moved to another row. Version 0.2.0 named a row the second way.
    is_ours = own_class and row in (row_name(team, own_class).split(), f"{team} {own_class}".split())
    clicks = [(click.text or "") for click in instance.iter("click_time")]
    moments = (time for text in (own_time, *clicks) if (time := _moment(text, start, end)) is not None)
    record["event"] = parse_name(own_class if is_ours else code, "code")
    record["time"] = next(moments, middle)
    usual = max(record["time"] - MARGIN_S, 0), record["time"] + MARGIN_S
    as_we_write = own_time and not team and abs(start - usual[0]) + abs(end - usual[1]) < 0.002
    if not (is_ours or as_we_write):
        record |= {CLIP_START: f"{start:.3f}", CLIP_END: f"{end:.3f}"}
    return record


def _labels(instance: Element) -> dict[str, str]:
    """By group, with the elements that a tool adds of its own."""
    found: dict[str, list[str]] = defaultdict(list)
    wrapped = (list(child) if child.find("label") is not None else [child] for child in instance)
    for child in itertools.chain.from_iterable(wrapped):
        if child.tag == "label":
            group = child.findtext("group", "").strip() or UNGROUPED
            texts = [text.text or "" for text in child.iterfind("text")] or [child.text or ""]
        elif child.tag not in ("id", "start", "end", "code", "click_time"):
            group, texts = child.tag, [" ".join("".join(child.itertext()).split())]
        else:
            continue
        found[_FIELDS.get(plain(group)) or own_name(group)] += [text.strip() for text in texts]
    return {name: text for name, texts in found.items() if (text := joined(texts))}


def _moment(text: str, start: float, end: float) -> float | None:
    """None if there is no time, or the instance has since been moved away from it."""
    try:
        with entry_errors(""):
            time = parse_seconds(text, decimal_comma=True)
    except FormatError:
        return None
    return time if start <= time <= end else None


def _instances(path: Path) -> list[Element]:
    root = read_xml(path, "Sportscode XML")
    if next(root.iter("all_instances"), None) is None:
        raise FormatError(f"{path}: not Sportscode XML: it has no ALL_INSTANCES")
    return [instance for group in root.iter("all_instances") for instance in group.iterfind("instance")]
