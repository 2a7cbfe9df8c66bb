"""The frames round each site of a survey, cut at the sizes at which the model will see them."""

import shutil
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitchspot.classes import radius_of
from pitchspot.errors import PitchspotError
from pitchspot.families.stack.config import STACKS, StackConfig
from pitchspot.families.stack.training.reading import StackReader
from pitchspot.families.stack.training.survey import Site, default_size
from pitchspot.files import atomic
from pitchspot.training.dataset import LabelledSet
from pitchspot.video import fit_size

PATCH = (256, 208)  # what is kept round a site, at each size
SHIFT = 2  # the most frames between a site and the middle of a sample
MOMENTS = 3  # predictions to a sample; each after the first costs one more stack, not five
DOUBT = 0.4  # of a class's peak radius: this close to an event, a frame is at least not taught as none
SPARE_BYTES = 2**32  # patches are cached only while the disk has this much free


class Patch(NamedTuple):
    stacks: NDArray[np.uint8]  # (frames, 3, H, W) for consecutive frames, with the site's in the middle
    centre: tuple[float, float]  # the site, in their pixels
    targets: NDArray[np.float32]  # (frames, classes), NaN where nothing is to be learned


class Patches:
    """Each site is decoded when it is first asked for, and then kept on disk: 3 MB for its two sizes."""

    FOLDER = "patches"

    def __init__(self, data: LabelledSet, config: StackConfig, reach: int, cache: Path) -> None:
        self.data, self.config, self._reach, self._cache = data, config, reach, cache / self.FOLDER
        half = config.step * (STACKS + MOMENTS - 2) // 2 + SHIFT
        self._offsets = np.arange(-half, half + 1)
        self._unlabelled = np.array([not count for count in data.counts.values()])

    def get(self, site: Site, small: bool) -> Patch:
        """At the size of the default pass if `small`, and else at the model's full size."""
        video, key = self.data.videos[site.video], "small" if small else "full"
        name = f"{zlib.crc32(video.video_id.encode()):x}-{site.frame}-{site.x:.4f}-{site.y:.4f}.npz"

        def patch(cut: Mapping[str, np.ndarray]) -> Patch:
            return Patch(cut[key][cut["rows"]], tuple(cut[f"{key} centre"]), self._targets(site, cut["lost"]))

        # The cache is disposable: what cannot be read is cut again.
        path = self._cache / name
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as kept:
            return patch(kept)
        cut = self._cut(site)
        with suppress(OSError, PitchspotError):
            self._cache.mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(self._cache).free > SPARE_BYTES:
                with atomic(path) as scratch:
                    np.savez(scratch, **cut)  # type: ignore[arg-type]
        return patch(cut)

    def _cut(self, site: Site) -> dict[str, np.ndarray]:
        video, config = self.data.videos[site.video], self.config
        cut, views = {}, []
        for key, size in (("small", default_size(config)), ("full", (config.width, config.height))):
            size = fit_size(size, video.aspect)
            place, (width, height) = np.multiply((site.x, site.y), size), np.minimum(size, PATCH).tolist()
            last = np.subtract(size, (width, height))
            corner = np.clip(place - (width / 2, height / 2), 0, last).astype(int)
            cut[f"{key} centre"] = place - corner
            views.append((size, (int(corner[0]), int(corner[1]), width, height)))
        (small, full), rows, whole = StackReader(video, config.fps).read(site.frame + self._offsets, *views)
        return cut | {"small": small, "full": full, "rows": rows, "lost": np.array(not whole)}

    def _targets(self, site: Site, lost: np.ndarray) -> NDArray[np.float32]:
        video, fps, classes = self.data.videos[site.video], self.config.fps, self.data.classes
        # Times are a frame or so out, some events build up slowly, and another may be outside the patch.
        doubt = np.array([max(self._reach + 1, int(DOUBT * radius_of(name) * fps)) for name in classes])
        targets = video.targets(site.frame + self._offsets, fps, len(classes), doubt)
        own = np.zeros(targets.shape, bool)
        if site.event >= 0:
            own[np.abs(self._offsets) <= self._reach, video.kinds[site.event]] = True
        # A class with no label at all may just not have been labelled, so it is not taught as absent.
        targets[((targets == 1) & ~own) | self._unlabelled | lost] = np.nan
        return targets
