"""Finding the test videos among a kernel's inputs, or in a local copy of a competition's data.

Inputs mount at `competitions/<slug>` and `datasets/<owner>/<slug>`, or at the older `<slug>`.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from pitchspot.errors import PitchspotError
from pitchspot.video import videos_in

_TEST = re.compile(r"test([_ -]?(videos?|set|data))?", re.IGNORECASE)


def choose_folder(root: Path, competition: str, mounted: bool) -> tuple[Path, list[Path]]:
    """The folder to read, and the other test folders that were passed over.

    `mounted` says that `root` holds a kernel's inputs. Otherwise the user named it, and it is read whole
    unless it is laid out like a competition: a test folder below it, and no video directly in it.
    """
    holders = {video.parent for video in videos_in(root)}
    if not mounted and root in holders:
        return root, []
    tests = _distinct(test for holder in holders if (test := _test_folder(holder, root)))
    if not tests and not mounted:
        return root, []
    # A dataset of the user's own videos need not call its folder "test".
    candidates = tests or _distinct(h for h in holders if not h.name.lower().startswith(("train", "clips")))
    if not candidates:
        raise PitchspotError(f"{root}: no test videos; attach the competition, or pass --input")

    def merit(folder: Path) -> tuple[bool, bool]:
        parts = folder.relative_to(root).parts
        return competition in parts, parts[:1] == ("competitions",)

    best = max(map(merit, candidates))
    chosen = [folder for folder in candidates if merit(folder) == best]
    if len(chosen) > 1:
        listed = " and ".join(map(str, chosen[:5]))
        raise PitchspotError(f"more than one folder of test videos fits: {listed}; keep one, or pass --input")
    return chosen[0], [folder for folder in candidates if folder != chosen[0]]


def _test_folder(holder: Path, root: Path) -> Path | None:
    parts = holder.relative_to(root).parts
    depths = (depth for depth, part in enumerate(parts, 1) if _TEST.fullmatch(part))
    return next((root.joinpath(*parts[:depth]) for depth in depths), None)


def _distinct(folders: Iterable[Path]) -> list[Path]:
    """One name for each folder, though it be mounted twice."""
    stats = {folder: folder.stat() for folder in sorted(set(folders), reverse=True)}
    return sorted({(stat.st_dev, stat.st_ino): folder for folder, stat in stats.items()}.values())
