"""Sportscode XML, the timeline format that analysis tools exchange.

An instance is a span, so the event's own time travels in a label, beside its score and place.
"""

import itertools
import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pitchspot.errors import FormatError
from pitchspot.events import Events
from pitchspot.files import atomic
from pitchspot.formats.timeline import PALETTE, one_line, spans

MAX_BYTES = 64 << 20  # about 100,000 instances


def write_sportscode(events: Events, path: str | Path, lead_s: float = 3.0, lag_s: float = 3.0) -> None:
    """Write an instance for each event, and a coloured row for each class."""
    root = Element("file")
    instances = SubElement(root, "ALL_INSTANCES")
    for number, span in enumerate(spans(events, path, lead_s, lag_s), 1):
        start, end = f"{span.start:.3f}", f"{span.end:.3f}"
        instance = _add(instances, "instance", ID=number, start=start, end=end, code=span.name)
        labels = {"Confidence": f"{span.score:.4f}", "Event time": f"{span.time:.3f}"}
        if not math.isnan(span.x + span.y):
            labels |= {"Picture x": f"{span.x:.4f}", "Picture y": f"{span.y:.4f}"}
        for group, text in labels.items():
            _add(instance, "label", group=group, text=text)
    rows = SubElement(root, "ROWS")
    for name, colour in zip(events.classes, itertools.cycle(PALETTE)):
        red, green, blue = (257 * channel for channel in bytes.fromhex(colour[1:]))  # 16 bits each
        _add(rows, "row", code=one_line(name), R=red, G=green, B=blue)
    ElementTree.indent(root)
    # ASCII with character references reads the same whichever encoding an importer assumes.
    body = ElementTree.tostring(root, encoding="us-ascii")
    with atomic(path) as scratch:
        scratch.write_bytes(b'<?xml version="1.0" encoding="UTF-8"?>\n' + body + b"\n")


def read_sportscode(path: str | Path) -> Events:
    """The file's stem is the video_id. An instance from another tool is placed at its middle."""
    root = _parse(Path(path))
    if root.find("ALL_INSTANCES") is None:
        raise FormatError(f"{path}: not Sportscode XML: it has no ALL_INSTANCES")
    rows, sources = [], []
    for number, instance in enumerate(root.iterfind("ALL_INSTANCES/instance"), 1):
        source = f"{path}, instance {number}"
        name = instance.findtext("code", "").strip()
        start, end = _number(instance.findtext("start")), _number(instance.findtext("end"))
        if not name or not 0 <= start <= end:
            raise FormatError(f"{source}: needs a code, and a start and a later end in seconds")
        labels = {label.findtext("group"): label.findtext("text") for label in instance.iterfind("label")}
        time = _number(labels.get("Event time"))
        if not start <= time <= end:  # no label, or the instance was moved in another tool
            time = (start + end) / 2
        score = _number(labels.get("Confidence"), missing=1.0)
        x, y = _number(labels.get("Picture x")), _number(labels.get("Picture y"))
        rows.append((Path(path).stem, time, name, score, x, y))
        sources.append(source)
    return Events(Events.from_rows(rows).table.assign(source=sources))


def _add(parent: Element, tag: str, **children: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = str(value)
    return element


def _number(text: str | None, missing: float = math.nan) -> float:
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        return missing
    return value if math.isfinite(value) else missing


class _TreeWithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, name: str, public_id: str | None, system_id: str | None) -> None:
        raise ValueError("it has a DOCTYPE, which could define entities")


def _parse(path: Path) -> Element:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FormatError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
        return ElementTree.parse(path, ElementTree.XMLParser(target=_TreeWithoutEntities())).getroot()
    except OSError as error:
        raise FormatError(f"{path}: {error.strerror or error}") from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise FormatError(f"{path}: not Sportscode XML: {error}") from error
