"""`pitchspot fit-heads`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pitchspot.errors import UsageError
from pitchspot.files import check_folder


def fit_heads(
    weights: Annotated[Path, Argument(help="One b0 or b1 .safetensors file.")],
    out: Annotated[Path, Option("--output", "-o", help="A new .safetensors file.")],
    stills: Annotated[Path | None, Option(help="A folder of real pictures with people boxed.")] = None,
    pitch_stills: Annotated[Path | None, Option(help="A folder of real pictures with 32 keypoints.")] = None,
    pictures: Annotated[int, Option(min=1, max=50_000, help="To learn from; each takes 0.4 MB.")] = 5000,
    steps: Annotated[int, Option(min=1, help="For each head.")] = 4000,
    seed: Annotated[int, Option(min=0, max=2**20, help="Seeds the pictures and the heads.")] = 0,
) -> None:
    """Give weights new heads for the players and the pitch. Their events stay the same."""
    from pitchspot.families.stack.head_training import fitting
    from pitchspot.models.checkpoint import load_model, save_model

    if out.suffix != ".safetensors" or out.exists():
        raise UsageError(f"{out}: give a new file, whose name ends in .safetensors")
    check_folder(out.parent)
    if (model := load_model(weights)).family != "stack":
        raise UsageError(f"{weights}: only b0 and b1 have heads, and this is of the family {model.family}")
    save_model(fitting.fit_heads(model, stills, pitch_stills, pictures, steps, seed), out)
    print(out)
