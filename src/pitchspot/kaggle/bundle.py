"""The dataset that carries pitchspot to a kernel, as the kernel sees it. `pack` writes it."""

import atexit
import json
import os
import platform
import shutil
import sys
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pitchspot.errors import PitchspotError
from pitchspot.files import write_text
from pitchspot.kaggle.choices import Choices

PACKAGE = Path(__file__).resolve().parents[1]
MANIFEST = "pitchspot-bundle.json"  # kernel/submit.py searches for this name
FORMAT_VERSION = 2
SAMPLE = "sample_submission.csv"
NEEDED = (".py", ".safetensors", ".json", ".csv")
DFL = "dfl-bundesliga-data-shootout"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    competition: str | None
    weights: list[Path]  # none means the shipped pair
    datasets: list[str] = field(default_factory=list)  # of videos, as OWNER/SLUG
    choices: Choices = field(default_factory=Choices)

    @classmethod
    def running(cls) -> "Bundle | None":
        """The bundle that this package was imported from, if it was."""
        return cls.load(PACKAGE.parent) if (PACKAGE.parent / MANIFEST).is_file() else None

    @classmethod
    def beside(cls, submission: Path) -> list["Bundle"]:
        """Those packed in or just below its folder, or the current one."""
        bundles = []
        for folder in dict.fromkeys([submission.parent, Path()]):
            for manifest in sorted(
                [*folder.glob(f"dataset/{MANIFEST}"), *folder.glob(f"*/dataset/{MANIFEST}")]
            ):
                with suppress(OSError, ValueError, KeyError, TypeError):  # damaged, or from before layouts
                    bundles.append(cls.load(manifest.parent))
        return bundles

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        record = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        weights = [folder / name for name in record["weights"]]
        return cls(folder, record["competition"], weights, record["datasets"], Choices(**record["choices"]))

    @property
    def samples(self) -> list[Path]:
        """The sample submission that `pack` was given, if any."""
        return list(self.folder.glob(SAMPLE))

    def save(self) -> None:
        """Write the manifest, once every other file is in place: the script looks for those that it lists."""
        needed = (
            path for path in sorted(self.folder.rglob("*")) if path.suffix in NEEDED and path.stat().st_size
        )
        record = {
            "format_version": FORMAT_VERSION,
            "competition": self.competition,
            "datasets": self.datasets,
            "choices": {name: getattr(self.choices, name) for name in self.choices.given},
            "weights": [path.relative_to(self.folder).as_posix() for path in self.weights],
            "files": [path.relative_to(self.folder).as_posix() for path in needed],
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
