"""Write submission.csv for a competition's test videos. `--help` lists the options; Kaggle needs none.

This file only finds the pitchspot package. It runs from a checkout, from the dataset that `pitchspot pack`
makes, pushed alone as a kernel, or pasted into a notebook cell.
"""

import atexit
import importlib.util
import json
import os
import shutil
import sys
import tempfile
import time
import zipfile
import zlib
from pathlib import Path

STARTED = time.monotonic()
KAGGLE = Path(os.environ.get("PITCHSPOT_KAGGLE", "/kaggle"))
MANIFEST = "pitchspot-bundle.json"
IN_CELL = "__file__" not in globals()


def find_package() -> Path | None:
    """The folder that holds the package, or None for an installed one."""
    if not IN_CELL:
        here = Path(__file__).resolve().parent
        for folder in (here, here.parent / "dataset"):
            if any((folder / name).exists() for name in (MANIFEST, "pitchspot/kaggle", "pitchspot.zip")):
                return open_bundle(folder)
        if (here.parent / "src" / "pitchspot" / "kaggle").is_dir():
            return here.parent / "src"
    # Datasets mount at input/<slug> or input/datasets/<owner>/<slug>, and may hold the bundle in a folder.
    places = ("datasets/*/*", "datasets/*/*/*", "*", "*/*")
    bundles: list[Path] = []
    for manifest in (path for place in places for path in sorted(KAGGLE.glob(f"input/{place}/{MANIFEST}"))):
        if not any(manifest.parent.samefile(known) for known in bundles):
            bundles.append(manifest.parent)
    if len(bundles) > 1:
        sys.exit(f"pitchspot: more than one bundle fits: {' and '.join(map(str, bundles))}; attach only one")
    if not bundles and not importlib.util.find_spec("pitchspot"):
        sys.exit(f"pitchspot: no bundle under {KAGGLE / 'input'}; attach the dataset from `pitchspot pack`")
    return open_bundle(bundles[0]) if bundles else None


def open_bundle(folder: Path) -> Path:
    """The bundle, or a temporary copy of it if its folders were left zipped or were unpacked too deep."""
    advice = "upload it again with `kaggle datasets version --dir-mode zip`"
    source = folder / MANIFEST
    try:
        record = json.loads(source.read_bytes())
        needed = record.get("files", ["pitchspot/kaggle/submission.py", *record["weights"]])
        whole = folder
        if not all((folder / name).is_file() for name in needed):
            whole = Path(tempfile.mkdtemp(prefix="pitchspot-"))
            atexit.register(shutil.rmtree, whole, ignore_errors=True)
            for source in folder.iterdir():
                if source.name in ("pitchspot", "weights", "pitchspot.zip", "weights.zip"):
                    unpack(source, whole / source.stem)
                elif source.suffix in (".json", ".csv", ".whl"):
                    shutil.copyfile(source, whole / source.name)
    except (OSError, ValueError, KeyError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        sys.exit(f"pitchspot: {source}: cannot be read ({getattr(error, 'strerror', error)}); {advice}")
    if missing := [name for name in needed if not (whole / name).is_file()]:
        tops = {name: name.partition("/")[0] for name in missing}
        names = sorted(
            {name if (whole / top).exists() or top == name else f"{top}/" for name, top in tops.items()}
        )
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        sys.exit(f"pitchspot: {folder}: the bundle lacks {', '.join(names[:3])}{more}; {advice}")
    return whole


def unpack(source: Path, target: Path) -> None:
    """Kaggle's client zips what a folder holds, and most other programs zip the folder itself."""
    if source.is_file():
        with zipfile.ZipFile(source) as archive, tempfile.TemporaryDirectory() as unzipped:
            archive.extractall(unzipped)
            return unpack(Path(unzipped), target)
    inner = source / target.name if (source / target.name).is_dir() else source
    for file in inner.rglob("*"):
        if file.is_file():
            (copy := target / file.relative_to(inner)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


if __name__ == "__main__":
    if package := find_package():
        sys.path.insert(0, str(package))

    from pitchspot.kaggle.submission import main

    # In a cell, sys.argv is the notebook's own, and even sys.exit(0) shows as an error.
    if status := main([] if IN_CELL else sys.argv[1:], KAGGLE, STARTED):
        sys.exit(status)
