"""The videos that a submission is for, and the layout that it must have."""

import logging
from pathlib import Path

from pitchspot.kaggle.bundle import DFL, Bundle
from pitchspot.kaggle.choices import Choices
from pitchspot.kaggle.layout import Layout
from pitchspot.kaggle.mounts import competition_samples, mounted_folders, named_folder, samples_near
from pitchspot.kaggle.sample import DFL_SAMPLE, NO_SAMPLE, Sample, read_sample
from pitchspot.video import find_videos

log = logging.getLogger(__name__)


def read_inputs(
    root: Path,
    mounted: bool,
    sample: Path | None,
    choices: Choices,
    bundle: Bundle | None = None,
    default: Sample = NO_SAMPLE,
) -> tuple[dict[str, Path], Layout]:
    """`mounted` says that `root` holds a kernel's inputs, and is not a folder that the user named."""
    competition, datasets = (bundle.competition, bundle.datasets) if bundle else (DFL, [])
    folders = mounted_folders(root, competition, datasets) if mounted else [named_folder(root, competition)]
    if folders != [root]:
        log.info(f"Reading the test videos in {' and '.join(map(str, folders))}")
    videos = find_videos(folders)

    # The competition's own comes before the bundle's copy, since only it has the hidden videos' ids.
    found = competition_samples(root, competition) if mounted else []
    found += bundle.samples if bundle else []
    found += [path for folder in folders for path in samples_near(folder, root)]
    sample = sample or min(found, key=lambda path: path.suffix.lower() != ".csv", default=None)
    if any(DFL in folder.parts for folder in folders):
        default = DFL_SAMPLE
    choices = choices.over(bundle.choices) if bundle else choices
    return videos, Layout(
        read_sample(sample) if sample else default, choices, videos, competition in (DFL, None)
    )
