"""Checking a tuned model on labels that it never saw, and going back towards its start if it is worse."""

import logging
import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from pitchspot.metrics import Result
from pitchspot.spans import merge_spans, subtract_spans, within
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.run import Run
from pitchspot.training.validation import Validator

BLOCK_S = 8.0  # labelled time is held out in blocks of up to this long
ONE_IN = 4  # of the blocks
FEWEST_HELD = 5  # events: a score on fewer says nothing
KEPT_SHARES = (1.0, 0.7, 0.4, 0.2)  # of the change that tuning made, in the order that they are tried
CHECK_SHARE = 0.025  # of a model's budget, for each scoring of the held-out time
TRAINING_SHARE = 1 - CHECK_SHARE * (len(KEPT_SHARES) + 1)


def hold_back(data: LabelledSet) -> tuple[LabelledSet, LabelledSet | None]:
    """The labels to learn from, and those to check on if there are enough. Rare classes are on both sides."""
    counts, blocks = np.array([*data.counts.values()]), []
    for number, video in enumerate(data.videos):
        for start, end in video.spans:
            for block in pairwise(np.linspace(start, end, math.ceil((end - start) / BLOCK_S) + 1).tolist()):
                rarest = counts[video.kinds[within([block], video.times)]].min(initial=counts.sum() + 1)
                blocks.append((rarest, number, block))
    chosen, learned, held = sorted(blocks)[ONE_IN // 2 :: ONE_IN], [], []
    for number, video in enumerate(data.videos):
        spans = merge_spans(block for _, own, block in chosen if own == number)
        inside = within(spans, video.times)
        held.append(video.part(inside, spans))
        learned.append(video.part(~inside, subtract_spans(video.spans, spans)))
    if sum(len(video.times) for video in held) < FEWEST_HELD:
        return data, None
    train, check = (tuple(video for video in side if len(video.spans)) for side in (learned, held))
    return replace(data, videos=train), replace(data, videos=check)


def keep_no_worse(start: Any, held_out: LabelledSet, run: Run, name: str, tuned: Any) -> None:
    """Leave in `tuned` the most of its change from `start` with which no class's AP is below the start's."""
    budget_s = run.options.budget_s
    validator = Validator(held_out, str(run.world.device), budget_s and budget_s * CHECK_SHARE)
    before, first = validator.judge(start), start.state_dict()
    last = {key: one.cpu().clone() for key, one in tuned.state_dict().items() if one.is_floating_point()}
    for share in KEPT_SHARES:
        tuned.load_state_dict(first | {key: first[key].lerp(value, share) for key, value in last.items()})
        after = validator.judge(tuned)
        worse = [kind for kind, value in before.per_class.items() if after.per_class[kind] < value]
        if not worse:
            run.say(f"{name}: kept {share:.0%} of the tuning; held-out AP: {_changes(before, after)}")
            return
    tuned.load_state_dict(first)
    run.say(
        f"{name}: kept the starting weights, since tuning made {', '.join(worse)} worse on held-out labels "
        f"({_changes(before, after)}); give more labels or a larger --budget",
        logging.WARNING,
    )


def _changes(before: Result, after: Result) -> str:
    changes = (f"{kind} {ap:.2f} to {after.per_class[kind]:.2f}" for kind, ap in before.per_class.items())
    return ", ".join(changes)
