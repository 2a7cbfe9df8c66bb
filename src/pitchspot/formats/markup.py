"""XML as analysis tools write it, which is often not well formed."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from pitchspot.errors import FormatError
from pitchspot.files import reading
from pitchspot.formats.text import decode, read_bytes

MAX_BYTES = 64 << 20  # about 100,000 instances
MAX_DEPTH = 32

# What exporters leave unescaped in names: any &, and a < that begins no tag. Comments and CDATA are skipped.
_BARE = re.compile(
    r"(<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z))"
    r"|&(?!(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});)|<(?![^\W\d]|[/!?])",
    re.DOTALL,
)
_CONTROL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:[0-8]|1[124-9]|2\\d|3[01]|x0*(?:[0-8bcef]|1[0-9a-f]));",
    re.IGNORECASE,
)


def read_xml(path: Path, kind: str) -> Element:
    """The root element. `kind` is for messages."""
    from bs4.dammit import EncodingDetector

    with reading(path), path.open("rb") as file:
        data = read_bytes(file, path, MAX_BYTES, "XML")
    text = decode(data, path, EncodingDetector.find_declared_encoding(data))
    text = _CONTROL.sub("", text).lstrip("\ufeff \t\r\n")
    text = _BARE.sub(lambda found: found[1] or ("&amp;" if found[0] == "&" else "&lt;"), text)
    try:
        root = ElementTree.fromstring(text, ElementTree.XMLParser(target=_Tree()))
    except (ElementTree.ParseError, ValueError) as error:
        raise FormatError(f"{path}: not {kind}: {error}") from error
    return root


class _Tree(ElementTree.TreeBuilder):
    """Tags in lower case and without namespaces, since tools differ in both."""

    _depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> Element:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(f"it is nested deeper than the limit of {MAX_DEPTH}")
        return super().start(tag.rpartition("}")[2].lower(), attributes)

    def end(self, tag: str) -> Element:
        self._depth -= 1
        return super().end(tag.rpartition("}")[2].lower())

    def doctype(self, name: str, public_id: str | None, system_id: str | None) -> None:
        raise ValueError("it has a DOCTYPE, which could define entities")
