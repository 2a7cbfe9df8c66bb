"""Finding the test videos and the sample among a kernel's inputs, or in a copy of a competition's data.

Inputs mount at `competitions/<slug>` and `datasets/<owner>/<slug>`, or at the older `<slug>`.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pitchspot.errors import PitchspotError
from pitchspot.video import videos_in

log = logging.getLogger(__name__)

_TEST = re.compile(r"test([_ -]?(videos?|set|data))?", re.IGNORECASE)
_SAMPLE = re.compile(r"((sample|example)[_ -]?submission|submission[_ -]?(sample|example))\b", re.IGNORECASE)


def mounted_folders(root: Path, competition: str | None, datasets: Sequence[str] = ()) -> list[Path]:
    """The folders to read among a kernel's inputs. `datasets` are those that the bundle attached."""
    holders = _holders(root)
    tests = _tests(holders, root)
    if not any(competition in folder.relative_to(root).parts for folder in tests):
        mounts = (next(iter(_mounts(root, "datasets", dataset)), None) for dataset in datasets)
        if attached := [mount for mount in mounts if mount and videos_in(mount)]:
            return [named_folder(mount, competition) for mount in attached]
    # A dataset of the user's own videos need not call its folder "test".
    candidates = tests or _distinct(h for h in holders if not h.name.lower().startswith(("train", "clips")))
    if not candidates:
        raise PitchspotError(
            f"{root}: no test videos; attach a competition that still has its videos, "
            "or a dataset of videos with `pitchspot pack --dataset`, or pass --input"
        )
    return [_best(candidates, root, competition)]


def named_folder(root: Path, competition: str | None = None) -> Path:
    """`root`, unless it is laid out like a competition: a test folder below it, and no video right in it."""
    holders = _holders(root)
    tests = [] if root in holders else _tests(holders, root)
    return _best(tests, root, competition) if tests else root


def competition_samples(root: Path, competition: str | None) -> list[Path]:
    return _samples_in(_mounts(root, "competitions", competition) if competition else [])


def samples_near(folder: Path, root: Path) -> list[Path]:
    """The samples from `folder` up to `root`, nearest first. A test folder's lie beside it."""
    beside = [root.resolve().parent] if _TEST.fullmatch(root.resolve().name) else []
    return _samples_in(
        [*(above for above in (folder, *folder.parents) if above.is_relative_to(root)), *beside]
    )


def _samples_in(folders: Iterable[Path]) -> list[Path]:
    paths = (path for folder in folders for path in sorted(folder.glob("*"), key=lambda path: path.stem))
    return [path for path in paths if _SAMPLE.match(path.name) and path.is_file()]


def _mounts(root: Path, kind: str, name: str) -> list[Path]:
    return [mount for mount in (root / kind / name, root / name.rpartition("/")[2]) if mount.is_dir()]


def _best(candidates: Sequence[Path], root: Path, competition: str | None) -> Path:
    def merit(folder: Path) -> tuple[bool, bool]:
        parts = folder.relative_to(root).parts
        return competition in parts, parts[:1] == ("competitions",)

    best = max(map(merit, candidates))
    chosen = [folder for folder in candidates if merit(folder) == best]
    if len(chosen) > 1:
        listed = " and ".join(map(str, chosen[:5]))
        raise PitchspotError(f"more than one folder of test videos fits: {listed}; keep one, or pass --input")
    if others := [str(folder) for folder in candidates if folder != chosen[0]]:
        log.warning(f"Passing over {', '.join(others)}, which could also be meant")
    return chosen[0]


def _holders(root: Path) -> set[Path]:
    return {video.parent for video in videos_in(root)}


def _tests(holders: Iterable[Path], root: Path) -> list[Path]:
    return _distinct(test for holder in holders if (test := _test_folder(holder, root)))


def _test_folder(holder: Path, root: Path) -> Path | None:
    parts = holder.relative_to(root).parts
    depths = (depth for depth, part in enumerate(parts, 1) if _TEST.fullmatch(part))
    return next((root.joinpath(*parts[:depth]) for depth in depths), None)


def _distinct(folders: Iterable[Path]) -> list[Path]:
    """One name for each folder, though it be mounted twice."""
    stats = {folder: folder.stat() for folder in sorted(set(folders), reverse=True)}
    return sorted({(stat.st_dev, stat.st_ino): folder for folder, stat in stats.items()}.values())
