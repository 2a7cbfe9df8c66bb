"""Reading text and JSON within limits, and numbers as people write them."""

import gzip
import json
import logging
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pitchspot.errors import FormatError, UsageError
from pitchspot.files import reading

log = logging.getLogger(__name__)

MAX_JSON_BYTES = 64 << 20  # unpacked

_THOUSANDS_THEN_POINT = re.compile(r"\d{1,3}(?:[,' ]\d{3})+\.\d+")
_THOUSANDS_THEN_COMMA = re.compile(r"\d{1,3}(?:[.' ]\d{3})+,\d+")
_COMMA_EITHER_WAY = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_bytes(file: IO[bytes], name: str | Path, limit: int, kind: str) -> bytes:
    """All of a file that is neither empty nor above the limit for its kind."""
    with reading(name):
        data = file.read(limit + 1)
    if len(data) > limit:
        raise FormatError(f"{name}: is larger than the limit of {limit >> 20} MiB for {kind}")
    if not data:
        raise FormatError(f"{name}: is empty")
    return data


def decode(data: bytes, name: str | Path, declared: str | None = None) -> str:
    """Text in UTF-8, in UTF-16 with its mark, in the encoding that the file declares, or in Windows-1252.

    The order is fixed because statistical detectors misread short Western files, such as one with `España`.
    """
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", declared or "cp1252", "cp1252"])
    if decoded.original_encoding == "cp1252":
        log.info(f"{name}: is not UTF-8, so it was read as Windows-1252, which has Western letters only")
    return decoded.unicode_markup or ""


def read_json(path: str | Path) -> Any:
    """The contents of a .json or .json.gz file."""
    opener: Any = gzip.open if Path(path).suffix.lower() == ".gz" else open
    with reading(path), opener(path, "rb") as file:
        return parse_json(file, str(path))


def parse_json(file: IO[bytes], name: str) -> Any:
    try:
        return json.loads(decode(read_bytes(file, name, MAX_JSON_BYTES, "JSON"), name))
    except RecursionError as error:
        raise FormatError(f"{name}: is nested too deeply") from error
    except ValueError as error:
        raise FormatError(f"{name}: is not valid JSON: {error}") from error


@contextmanager
def entry_errors(name: str) -> Iterator[None]:
    """Name the JSON entry whose field is missing or wrong."""
    try:
        yield
    except KeyError as error:
        raise FormatError(f"{name}: has no {error}") from error
    except (ValueError, UsageError) as error:
        raise FormatError(f"{name}: {error}") from error
    except (TypeError, AttributeError) as error:
        raise FormatError(f"{name}: has a field of the wrong type") from error


def parse_number(value: Any, what: str, decimal_comma: bool = False) -> float:
    """A finite number from a JSON number or text, or ValueError. `decimal_comma` settles 1,234."""
    try:
        number = float(value)
    except (ValueError, TypeError, OverflowError):
        text = unicodedata.normalize("NFKC", str(value)).strip().replace("\N{MINUS SIGN}", "-")
        number = _respelled(text, what, decimal_comma)
    if not math.isfinite(number) or isinstance(value, bool):
        raise ValueError(f"the {what} {str(value)[:40]!r} is not a number")
    return number


def _respelled(text: str, what: str, decimal_comma: bool) -> float:
    if _COMMA_EITHER_WAY.fullmatch(text) and not decimal_comma:
        point, whole = text.replace(",", "."), text.replace(",", "")
        raise ValueError(f"the {what} {text!r} is ambiguous; write {point} or {whole}")
    if _THOUSANDS_THEN_POINT.fullmatch(text):
        text = re.sub(r"[^\d.]", "", text)
    elif _THOUSANDS_THEN_COMMA.fullmatch(text):
        text = re.sub(r"[^\d,]", "", text)
    percent = "time" not in what and text.endswith("%")
    try:
        return float(text[:-1].replace(",", ".")) / 100 if percent else float(text.replace(",", "."))
    except ValueError:
        return math.nan


def parse_name(value: Any, what: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(
            f"the {what} is empty" if value is None or isinstance(value, str) else f"the {what} is not text"
        )
    return unicodedata.normalize("NFC", value.strip())  # macOS stores accents as separate characters


def listed(names: Iterable[str], most: int = 6) -> str:
    """The first few names, for a message."""
    ordered = sorted(names)
    return ", ".join(ordered[:most]) + (f" and {len(ordered) - most} more" if len(ordered) > most else "")
