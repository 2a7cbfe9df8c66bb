"""Where the weights that come with the package are."""

import re
from pathlib import Path

SHIPPED = "shipped"  # their name, for `--weights` and in ensemble files
ENSEMBLE_FILE = "ensemble.json"  # a named folder that has this file stands for it


def shipped_folder() -> Path:
    """`weights` inside an installed package, or at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "weights" if (package / "weights").is_dir() else package.parents[1] / "weights"


def shipped_by_name(value: object) -> Path | None:
    """The shipped weights that a `--weights` value names: the top folder, or one of its subfolders.

    A subfolder's name yields to a file or folder of the user's own.
    """
    name, top = str(value), shipped_folder()
    if name == SHIPPED:
        return top
    if Path(name).exists() or name not in (folder.name for folder in top.glob("*/") if folder.is_dir()):
        return None
    return next((top / name).glob(ENSEMBLE_FILE), top / name)


def shipped_name(file: Path) -> str | None:
    """Such as `b0`, or `e2e-spot/regnet` for a file in a subfolder."""
    names = (file.stem, f"{file.absolute().parent.name}/{file.stem}")
    return next((name for name in names if file.resolve() == shipped_file(name)), None)


def shipped_file(name: str) -> Path:
    if not re.fullmatch(r"([^/\\:.]+/)?[^/\\:]+", name):
        name = Path(name).name
    return (shipped_folder() / f"{name}.safetensors").resolve()
