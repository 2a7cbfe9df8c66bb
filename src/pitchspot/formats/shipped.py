"""Where the weights that come with the package are."""

from pathlib import Path

SHIPPED = "shipped"  # their name, for `--weights` and in ensemble files


def shipped_folder() -> Path:
    """`weights` inside an installed package, or at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "weights" if (package / "weights").is_dir() else package.parents[1] / "weights"
