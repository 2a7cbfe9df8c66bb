"""Writing the two folders that the Kaggle command line uploads: a dataset and a kernel."""

import json
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from pitchspot.errors import PitchspotError, UsageError
from pitchspot.files import write_bytes, write_text, writing
from pitchspot.formats.ensemble import is_ensemble_file
from pitchspot.formats.shipped import shipped_folder, shipped_name
from pitchspot.inference.local import LocalScorer
from pitchspot.kaggle.bundle import DFL, MANIFEST, PACKAGE, SAMPLE, Bundle
from pitchspot.kaggle.choices import Choices
from pitchspot.kaggle.layout import Layout, Writer
from pitchspot.kaggle.sample import NO_SAMPLE, read_sample

log = logging.getLogger(__name__)

SCRIPT = "submit.py"
# What each folder may hold, beginning with the file that marks it as ours.
CONTENTS = {
    "dataset": (
        MANIFEST,
        "dataset-metadata.json",
        SCRIPT,
        SAMPLE,
        "pitchspot",
        "weights",
        "av-*.whl",
        ".DS_Store",
    ),
    "kernel": ("kernel-metadata.json", SCRIPT, ".DS_Store"),
}
# Kaggle runs Python 3.12 or 3.13 on Ubuntu 22.04, whose glibc is 2.35. One abi3 wheel serves both.
KAGGLE_PYTHON = ["--python-version=3.12", "--implementation=cp", "--abi=abi3"]
KAGGLE_PYTHON += [f"--platform=manylinux_2_{glibc}_x86_64" for glibc in range(35, 16, -1)]


@dataclass(frozen=True)
class Upload:
    owner: str
    competition: str | None = DFL
    name: str = "pitchspot"
    public: bool = False
    datasets: Sequence[str] = ()  # of videos

    def __post_init__(self) -> None:
        slug = r"[a-z0-9][a-z0-9_-]*"
        competitions = [] if self.competition is None else [self.competition]
        for option, texts, pattern, meaning in (
            ("--owner", [self.owner], slug, "your Kaggle user name"),
            ("--competition", competitions, slug, f"the end of its address, like {DFL}"),
            ("--dataset", self.datasets, f"{slug}/{slug}", "the end of its address, like OWNER/SLUG"),
            (
                "--name",
                [self.name],
                r"(?=.{1,43}$)[a-z0-9]+(-[a-z0-9]+)*",
                "up to 43 letters, digits and dashes",
            ),
        ):
            for text in texts:
                if not re.fullmatch(pattern, text):
                    raise UsageError(f"{option} {text[:80]!r} is not valid; it takes {meaning}")

    def dataset_metadata(self) -> dict[str, object]:
        # "other", because the wheel's licence is not the package's.
        title = f"{self.name}-bundle"
        return {"title": title, "id": f"{self.owner}/{title}", "licenses": [{"name": "other"}]}

    def kernel_metadata(self) -> dict[str, object]:
        title = f"{self.name}-submit"
        return {
            "id": f"{self.owner}/{title}",
            "title": title,
            "code_file": SCRIPT,
            "language": "python",
            "kernel_type": "script",
            "is_private": not self.public,
            "enable_gpu": True,
            "machine_shape": "NvidiaTeslaT4",  # two of them
            "enable_internet": False,  # Kaggle's client takes a missing value as true
            "dataset_sources": [self.dataset_metadata()["id"], *self.datasets],
            "competition_sources": [self.competition] if self.competition else [],
        }

    def commands(self, folder: Path) -> list[str]:
        create = ["kaggle", "datasets", "create", "-p", str(folder / "dataset"), "--dir-mode", "zip"]
        push = ["kaggle", "kernels", "push", "-p", str(folder / "kernel")]
        quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return [quote([*create, "--public"] if self.public else create), quote(push)]


def write_bundle(
    folder: Path,
    upload: Upload,
    weights: Sequence[str] = (),
    sample: Path | None = None,
    choices: Choices | None = None,
) -> None:
    """Write `folder/dataset` and `folder/kernel`. An earlier bundle is replaced once the new one is whole."""
    scorer = LocalScorer(weights, "cpu")  # weights that cannot run are refused here, where there is a log
    choices = choices or Choices()
    _check_layout(upload.competition, sample, choices, scorer.classes)
    with writing(folder):
        _check_replaceable(folder, [*scorer.files, *filter(None, [sample])])
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".packing-", dir=folder) as scratch:
            dataset, kernel = Path(scratch, "dataset"), Path(scratch, "kernel")
            _fetch_wheels(dataset)
            leave_out = shutil.ignore_patterns("__pycache__", ".*", "weights", "kernel")
            shutil.copytree(PACKAGE, dataset / "pitchspot", ignore=leave_out, copy_function=shutil.copyfile)
            for copied, _, _ in os.walk(dataset):
                os.chmod(copied, 0o755)  # the install may be read-only
            if sample:
                shutil.copyfile(sample, dataset / SAMPLE)
            carried = _copy_weights(scorer, dataset, bool(weights))
            Bundle(dataset, upload.competition, carried, [*upload.datasets], choices).save()
            write_text(dataset / "dataset-metadata.json", json.dumps(upload.dataset_metadata(), indent=2))
            write_text(kernel / "kernel-metadata.json", json.dumps(upload.kernel_metadata(), indent=2))
            for made in (dataset, kernel):
                shutil.copyfile(shipped_folder().parent / "kernel" / SCRIPT, made / SCRIPT)
            for made in (dataset, kernel):
                if (folder / made.name).exists():
                    (folder / made.name).rename(made.with_suffix(".old"))
                made.rename(folder / made.name)


def _check_layout(
    competition: str | None, sample: Path | None, choices: Choices, classes: Sequence[str]
) -> None:
    """Meet here what the kernel would refuse after the upload."""
    if not sample and (unchecked := [name for name in choices.given if name != "classes"]):
        option = {"columns": "column"}.get(unchecked[0], unchecked[0].replace("_", "-"))
        raise UsageError(f"--{option} needs --sample, so that it can be checked before the upload")
    layout = Layout(read_sample(sample) if sample else NO_SAMPLE, choices, {}, competition in (DFL, None))
    writer = Writer(layout, classes)
    if sample:
        log.info(writer)
    elif competition not in (DFL, None):
        log.warning(
            f"The kernel will follow the sample submission of {competition}; --sample checks now that it can"
        )


def _check_replaceable(folder: Path, inputs: Sequence[Path]) -> None:
    if folder.resolve().is_relative_to(PACKAGE):
        raise UsageError(f"{folder}: this is inside the package that would be copied; choose another folder")
    for name, patterns in CONTENTS.items():
        target = folder / name
        present = sorted(target.iterdir()) if target.exists() else []
        ours = (target / patterns[0]).is_file()
        at_risk = [path for path in present if not (ours and any(map(path.match, patterns)))]
        at_risk += [path for path in inputs if path.resolve().is_relative_to(target.resolve())]
        if at_risk:
            raise UsageError(f"{at_risk[0]}: packing would remove this; move it, or choose another folder")


def _fetch_wheels(folder: Path) -> None:
    """Kaggle has every dependency that inference needs but PyAV. It gets the version that is used here."""
    wanted = f"av=={version('av')}"
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-input"]
    options = ["--no-deps", "--only-binary=:all:", *KAGGLE_PYTHON, f"--dest={folder}"]
    done = subprocess.run([*pip, *options, wanted], capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise PitchspotError(f"cannot fetch the wheel of {wanted}, which takes pip and a network: {cause}")


def _copy_weights(scorer: LocalScorer, dataset: Path, chosen: bool) -> list[Path]:
    """Shipped weights that are in use go where the package looks for them. A choice is one ensemble file."""
    folder, package = dataset / "weights", dataset / "pitchspot" / "weights"
    copies: dict[Path, Path] = {}
    for source in dict.fromkeys(file for file in scorer.files if not is_ensemble_file(file)):
        if name := shipped_name(source):
            target = package / f"{name}.safetensors"
            for card in shipped_folder().glob("*.md"):
                write_bytes(package / card.name, card.read_bytes())
        else:  # Kaggle mangles or refuses other characters, and two runs both have a b0.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", source.stem)
            target = copies[source] = folder / f"{len(copies) + 1}-{name}.safetensors"
        write_bytes(target, source.read_bytes())
    if not chosen:
        return []
    members = [replace(m, files=tuple(copies.get(f, f) for f in m.files)) for m in scorer.ensemble.members]
    replace(scorer.ensemble, members=tuple(members)).save(folder / "ensemble.json")
    return [folder / "ensemble.json"]
