"""The ensemble file: which weights files to run, and how much each member counts in the blend.

A file of the same form beside saved scores says which weights made them.
"""

import hashlib
import json
import logging
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pitchspot.errors import WeightsError
from pitchspot.files import reading, write_text
from pitchspot.formats.shipped import SHIPPED, shipped_file, shipped_name
from pitchspot.scores import Scores

FORMAT = "pitchspot-ensemble"
FORMAT_VERSION = 3  # in 2, files from one folder were a group; 1 also gave the shipped pair's paths
SUFFIX = ".json"
ORIGIN_SUFFIX = ".weights.json"
MAX_BYTES = 1 << 20
MAX_MEMBERS = 100
# The pair that was shipped while version 1 was written.
FIRST_SHIPPED = {
    "77b1c173e7e7b26cfa15447d800bb0e696f17a67504bada64f905f9a75bb8f2c": "b0",
    "794b968dbaf9576b0c290f46e9d5f221224c2daa0a6fbd86c69dbabe97b687fd": "b1",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EnsembleMember:
    """Weights files that are given to `--weights` together, as the shipped pair is."""

    name: str
    weight: float
    files: tuple[Path, ...]
    digests: tuple[str, ...]  # each file's SHA-256
    groups: tuple[int, ...] = ()  # a number for each file; those given as one, as a pair is, share theirs

    @classmethod
    def of(cls, files: Iterable[Path], weight: float = 1.0) -> "EnsembleMember":
        """Files that are one group."""
        paths = tuple(files)
        name = "+".join(path.stem for path in paths)
        return cls(name, weight, paths, tuple(map(_digest, paths)), (0,) * len(paths))

    def check(self, source: str | Path) -> "EnsembleMember":
        """The member as it will run: the files that made its scores, or another release of shipped ones."""
        where = f"{source}: the member {self.name}"
        if not self.files:
            raise WeightsError(f"{where} cannot run: its saved scores did not say which weights made them")
        found = []
        for path, digest in zip(self.files, self.digests, strict=True):
            if not path.is_file():
                raise WeightsError(f"{where} is missing: no such weights file as {path}")
            found.append(now := _digest(path))
            if now != digest and not shipped_name(path):
                raise WeightsError(f"{where} has changed: {path} is not the file that made its scores")
        if tuple(found) != self.digests:
            log.warning(f"{where} was scored with another release's shipped weights; this one's stand in")
        return replace(self, digests=tuple(found))


@dataclass(frozen=True)
class Ensemble:
    """On disk, paths are relative to the file, so it can move together with its members.

    Shipped weights are named instead, and are found wherever pitchspot is installed.
    """

    members: tuple[EnsembleMember, ...]
    radii: Mapping[str, float] = field(default_factory=dict)  # seconds, for classes that leave the default

    @classmethod
    def of(cls, *groups: Sequence[Path]) -> "Ensemble":
        """What plain `--weights` options amount to, each of which names a group of files."""
        member = EnsembleMember.of(file for group in groups for file in group)
        return cls((replace(member, groups=tuple(n for n, group in enumerate(groups) for _ in group)),))

    def save(self, path: str | Path) -> None:
        folder = Path(path).resolve().parent
        members = [
            {
                "name": member.name,
                "weight": member.weight,
                "files": [
                    _locator(file, folder) | {"sha256": digest, "group": group}
                    for file, digest, group in zip(member.files, member.digests, member.groups, strict=True)
                ],
            }
            for member in self.members
        ]
        record = {"format": FORMAT, "version": FORMAT_VERSION, "members": members, "radii": dict(self.radii)}
        write_text(path, json.dumps(record, indent=2) + "\n")

    @classmethod
    def load(cls, path: str | Path, check: bool = True) -> "Ensemble":
        """With `check`, every member's weights must be in place and fit to run."""
        path = Path(path)
        if not path.is_file():
            raise WeightsError(f"{path}: no such ensemble file")
        try:
            with reading(path, WeightsError):
                if path.stat().st_size > MAX_BYTES:
                    raise WeightsError(f"{path}: too large for an ensemble file (over {MAX_BYTES >> 20} MiB)")
                ensemble = _parse(json.loads(path.read_bytes()), path)
        except KeyError as error:
            raise WeightsError(f"{path}: the ensemble file lacks the key {error}") from error
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise WeightsError(f"{path}: not a valid ensemble file: {error}") from error
        if check:
            return replace(ensemble, members=tuple(member.check(path) for member in ensemble.members))
        return ensemble


def is_ensemble_file(path: str | Path) -> bool:
    return Path(path).suffix.lower() == SUFFIX


def save_scores(scores: Scores, folder: str | Path, origin: Ensemble) -> None:
    """Save a video's scores in `folder`, with a note of the weights that made them."""
    scores.save_in(folder)
    origin.save(origin_path(folder, scores.video_id))


def origin_path(folder: str | Path, video_id: str) -> Path:
    return Path(folder) / f"{video_id}{ORIGIN_SUFFIX}"


def _parse(record: Any, path: Path) -> Ensemble:
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise WeightsError(f"{path}: not an ensemble file; `pitchspot ensemble` writes them")
    if (version := record["version"]) not in (1, 2, FORMAT_VERSION):
        raise WeightsError(
            f"{path}: ensemble format {version!r}; this pitchspot reads up to {FORMAT_VERSION}"
        )
    if not 1 <= len(record["members"]) <= MAX_MEMBERS:
        raise ValueError(f"it must have from 1 to {MAX_MEMBERS} members")
    folder = path.resolve().parent
    members = tuple(_member(member, folder, version) for member in record["members"])
    radii = {name: _positive(s, f"the radius of {name}") for name, s in record.get("radii", {}).items()}
    return Ensemble(members, radii)


def _member(record: dict[str, Any], folder: Path, version: int) -> EnsembleMember:
    entries = record["files"]
    files = tuple(_find(entry, folder, version) for entry in entries)
    keys = [file.parent for file in files] if version < 3 else [entry["group"] for entry in entries]
    return EnsembleMember(
        str(record["name"]),
        _positive(record["weight"], f"the weight of {record['name']}"),
        files,
        tuple(entry["sha256"] for entry in entries),
        tuple(map(list(dict.fromkeys(keys)).index, keys)),
    )


def _positive(value: Any, what: str) -> float:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"{what} must be a number above 0, not {value!r}")
    return float(value)


def _digest(path: Path) -> str:
    with reading(path, WeightsError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _locator(file: Path, folder: Path) -> dict[str, str]:
    if name := shipped_name(file):
        return {SHIPPED: name}
    file = file.resolve()
    return {"path": Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()}


def _find(entry: dict[str, Any], folder: Path, version: int) -> Path:
    if SHIPPED in entry:
        return shipped_file(entry[SHIPPED])
    path, digest = (folder / entry["path"]).resolve(), entry["sha256"]
    if version == 1 and digest in FIRST_SHIPPED and not (path.is_file() and _digest(path) == digest):
        return shipped_file(FIRST_SHIPPED[digest])
    return path
