"""The dataset that carries pitchspot to a kernel, as the kernel sees it. `pack` writes it."""

import atexit
import json
import os
import platform
import shutil
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from pitchspot.errors import PitchspotError
from pitchspot.files import write_text

PACKAGE = Path(__file__).resolve().parents[1]
MANIFEST = "pitchspot-bundle.json"  # kernel/submit.py searches for this name
FORMAT_VERSION = 1
DFL = "dfl-bundesliga-data-shootout"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    competition: str
    weights: list[Path]  # none means the shipped pair

    @classmethod
    def running(cls) -> "Bundle | None":
        """The bundle that this package was imported from, if it was."""
        folder = PACKAGE.parent
        if not (folder / MANIFEST).is_file():
            return None
        # The manifest travels with the code that wrote it, so the versions cannot differ.
        record = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        return cls(folder, record["competition"], [folder / name for name in record["weights"]])

    def save(self) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "competition": self.competition,
            "weights": [path.relative_to(self.folder).as_posix() for path in self.weights],
        }
        write_text(self.folder / MANIFEST, json.dumps(record, indent=2) + "\n")

    def activate(self) -> None:
        """Unpack the wheels and give numba a cache, in a temporary folder: the bundle is read-only."""
        scratch = Path(tempfile.mkdtemp(prefix="pitchspot-"))
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        os.environ.setdefault("NUMBA_CACHE_DIR", str(scratch / "numba"))
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            return  # a rehearsal on a machine that the wheels are not for
        for wheel in sorted(self.folder.glob("*.whl")):
            try:
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(scratch / "wheels")
            except (OSError, zipfile.BadZipFile) as error:
                raise PitchspotError(f"{wheel}: cannot unpack: {error}") from error
        sys.path.insert(0, str(scratch / "wheels"))
