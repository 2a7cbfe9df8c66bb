"""Print each effort's AP and speed on labelled video, to check the table in `inference/presets.py`.

    python scripts/score_efforts.py VIDEOS LABELS.csv [--efforts exact standard] [--weights W] [--save DIR]

Only the labelled time is scored. Speed is in frames for each second of one core, so other load on the machine
matters little; short clips understate it. `exact` takes ten times as long as all the others together.
"""

import argparse
import time
from itertools import pairwise
from pathlib import Path

from pitchspot import Events, Spotter, evaluate
from pitchspot.api.labelled import score_labelled
from pitchspot.formats import read_labels, write_events
from pitchspot.inference.presets import Effort
from pitchspot.scores import SCORED
from pitchspot.video import find_videos

TURN_S = 4


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("videos", type=Path, help="a video or a folder")
    parser.add_argument("labels", type=Path)
    parser.add_argument("--efforts", nargs="+", type=Effort, choices=list(Effort), default=list(Effort))
    parser.add_argument("--weights", action="append")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", default="auto")
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="write each effort's events as DIR/EFFORT.csv"
    )
    args = parser.parse_args()

    videos = find_videos(args.videos)
    labels = read_labels(args.labels).of_videos(videos)
    if not (classes := labels.events.classes):
        parser.error("the labels hold no event in these videos")
    spotter = Spotter(args.weights, args.device, precision=args.precision)

    def show(name: str, speed: str, events: Events) -> None:
        per_class = evaluate(labels, events).per_class
        print("", name, speed, *(f"{per_class[one]:.3f}" for one in classes), "", sep=" | ", flush=True)

    print(spotter)
    print("", "Effort", "Frames a core-second", *(f"`{one}` AP" for one in classes), "", sep=" | ")
    print(" " + "|---" * (len(classes) + 2) + "|")
    found = {}
    for effort in args.efforts:
        spotter.scores(videos[labels.video_ids[0]], 0, 0.1, effort=effort)  # compiles the models
        began = time.process_time()
        scores, found[effort] = score_labelled(spotter, videos, labels, effort)
        speed = sum((one.state == SCORED).sum() for one in scores.values()) / (time.process_time() - began)
        show(f"`{effort}`", f"{speed:.1f}", found[effort])
        if args.save:
            write_events(found[effort], args.save / f"{effort}.csv")
    # A budget mixes efforts. Were their scores not comparable, a mixture would rank worse than either.
    for pair in pairwise(args.efforts):
        turns = [found[one][found[one].table["time"] // TURN_S % 2 == n] for n, one in enumerate(pair)]
        show("`{}` and `{}` in turns".format(*pair), "", Events.concat(turns))


if __name__ == "__main__":
    main()
