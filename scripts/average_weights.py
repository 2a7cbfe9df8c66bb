"""Average a model with one that was trained on from it.

    python scripts/average_weights.py EARLIER LATER -o FILE

Each has learned some of the simulator's quirks, and their mean does better on real video than either.
"""

import argparse
from pathlib import Path

from pitchspot.models.checkpoint import load_model, save_model
from pitchspot.training.averaging import Average


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("earlier", type=Path)
    parser.add_argument("later", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()

    model, later = load_model(args.earlier), load_model(args.later)
    if model.config != later.config:
        parser.error("the two models differ in their shape or outputs")
    mean = Average(model, 0)
    model.load_state_dict(later.state_dict())
    mean.update(0.5)
    save_model(mean.model, args.output)


if __name__ == "__main__":
    main()
