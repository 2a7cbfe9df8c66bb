"""Write submission.csv for a competition's test videos. `--help` lists the options; Kaggle needs none.

This file only finds the pitchspot package. It runs from a checkout, from the dataset that `pitchspot pack`
makes, pushed alone as a kernel, or pasted into a notebook cell.
"""

import importlib.util
import os
import sys
import time
from pathlib import Path

STARTED = time.monotonic()
KAGGLE = Path(os.environ.get("PITCHSPOT_KAGGLE", "/kaggle"))
MANIFEST = "pitchspot-bundle.json"
IN_CELL = "__file__" not in globals()


def find_package() -> Path | None:
    """The folder that holds the package, or None for an installed one."""
    if not IN_CELL:
        here = Path(__file__).resolve().parent
        for folder in (here, here.parent / "dataset", here.parent / "src"):
            if (folder / "pitchspot" / "kaggle").is_dir():
                return folder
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
    return bundles[0] if bundles else None


if __name__ == "__main__":
    if package := find_package():
        sys.path.insert(0, str(package))

    from pitchspot.kaggle.submission import main

    # In a cell, sys.argv is the notebook's own, and even sys.exit(0) shows as an error.
    if status := main([] if IN_CELL else sys.argv[1:], KAGGLE, STARTED):
        sys.exit(status)
