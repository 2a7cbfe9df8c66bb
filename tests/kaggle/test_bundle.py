"""`pitchspot pack`, and its script in a mock of a Kaggle kernel."""

import json
import os
import platform
import re
import shlex
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import pandas as pd
import pytest
from stack_weights import flash_video, flash_weights, scorer_of
from typer.testing import CliRunner

from pitchspot import Spotter
from pitchspot.cli.app import app
from pitchspot.errors import FormatError, PitchspotError, UsageError, WeightsError
from pitchspot.formats.ensemble import Ensemble, EnsembleMember
from pitchspot.kaggle.choices import Choices
from pitchspot.kaggle.pack import Upload, write_bundle

DFL = "dfl-bundesliga-data-shootout"
FIRST_RELEASE = "39b809a"
LIKELY = pytest.approx(0.51, abs=0.5)  # a score from 0.01 to 1
like_kaggle = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="not Linux"
)


@pytest.fixture(scope="module", autouse=True)
def offline_index(tmp_path_factory):
    """pip finds the installed PyAV, made back into a wheel for Kaggle, beside two wheels that must not do."""
    folder, av = tmp_path_factory.mktemp("index"), distribution("av")
    with zipfile.ZipFile(folder / f"av-{av.version}-cp311-abi3-manylinux_2_28_x86_64.whl", "w") as wheel:
        for file in av.files:
            if file.suffix != ".pyc" and ".." not in file.parts:
                wheel.write(file.locate(), str(file))
    for tags in ("cp311-abi3-macosx_14_0_arm64", "cp312-cp312-manylinux_2_28_x86_64"):
        (folder / f"av-{av.version}-{tags}.whl").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", folder.as_uri())
        yield


@pytest.fixture(scope="module")
def packed(checkout, run, tmp_path_factory):
    """The bundle's folder, and what the command printed."""
    folder = tmp_path_factory.mktemp("packed") / "my bundle"
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    done = run("-m", "pitchspot", "pack", folder, "--owner", "Someone", env=environment)
    assert done.returncode == 0, done.stderr
    assert "wait until `kaggle datasets status someone/pitchspot-bundle` says ready" in done.stderr
    return folder, done.stdout


@pytest.fixture(scope="module")
def image(tmp_path_factory, run):
    """A Python that has this one's packages, but for pitchspot, PyAV and OpenVINO."""
    folder = tmp_path_factory.mktemp("image")
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for entry in (entry for source in site.getsitepackages() for entry in Path(source).glob("*")):
        if not (re.search(r"^av\b|pitchspot|openvino", entry.name) or (packages / entry.name).exists()):
            (packages / entry.name).symlink_to(entry)
    python = folder / "bin" / "python"
    absent = "from importlib.util import find_spec as f; print(f('av'), f('pitchspot'), f('openvino'))"
    assert run("-c", absent, python=python, env={}).stdout == "None None None\n"
    return python


class Kernel:
    """Kaggle's tree, with a competition and a bundle under the given mounts."""

    def __init__(self, root, python, run, bundle, competition, dataset, sample=None):
        self.root, self._python, self._run = root, python, run
        self.dataset = shutil.copytree(bundle / "dataset", root / "input" / dataset, copy_function=os.link)
        self.script = (bundle / "kernel" / "submit.py").read_text()
        data = root / "input" / competition
        flash_video(data / "test" / "0012e4_0.mp4", [(15, 0.5, 0.5)], frames=30)
        flash_video(data / "test" / "quiet.mp4", [], frames=10)
        for decoy in ("train", "clips"):
            flash_video(data / decoy / f"{decoy}.mp4", [(5, 0.5, 0.5)], frames=10)
        if sample:
            (data / "sample_submission.csv").write_text(sample)
        self.data = data
        for name in ("working", "home", "src", "tmp"):
            (root / name).mkdir()

    def pushed(self):
        (self.root / "src" / "script.py").write_text(self.script)
        return self.start(self.root / "src" / "script.py")

    def mounted(self):
        return self.start(self.dataset / "submit.py")

    def pasted(self):
        """A cell has no __file__, sees the notebook's arguments, and must not exit."""
        cell = f"exec({self.script!r}, {{'__name__': '__main__'}}); print('next cell')"
        done = self.start("-c", cell, "-f", "kernel-1.json")
        assert done.stdout.endswith("next cell\n"), done.stderr
        return done

    def start(self, *arguments):
        inputs = sorted((self.root / "input").rglob("*"))
        for path in inputs:
            path.chmod(0o555)
        environment = {"PITCHSPOT_KAGGLE": self.root, "HOME": self.root / "home", "TMPDIR": self.root / "tmp"}
        # Root may write anyway, so Python is told what a read-only mount would teach it.
        done = self._run("-B", *arguments, python=self._python, cwd=self.root / "working", env=environment)
        for path in inputs:
            path.chmod(0o755)
        assert sorted((self.root / "input").rglob("*")) == inputs
        return done

    def zip(self, name, with_top=False):
        """Leave a folder as Kaggle's client sends it, or as a file manager would zip it."""
        root, base = (self.dataset, name) if with_top else (self.dataset / name, None)
        shutil.make_archive(str(self.dataset / name), "zip", root, base)
        shutil.rmtree(self.dataset / name)

    def submission(self, *options):
        """Its header and rows, once `pitchspot check` has passed it."""
        path = self.root / "working" / "submission.csv"
        checked = CliRunner().invoke(app, ["check", str(path), str(self.data), *options])
        assert checked.exit_code == 0, checked.output
        table = pd.read_csv(path, dtype={"video_id": str})
        return [",".join(table), *table.to_numpy().tolist()]


def pack(folder, *options):
    CliRunner().invoke(
        app, ["pack", str(folder), "--owner", "me", *map(str, options)], catch_exceptions=False
    )
    return json.loads((folder / "kernel" / "kernel-metadata.json").read_text())


def dfl_submission():
    flash = ["0012e4_0", pytest.approx(0.6, abs=0.1), "play", LIKELY]
    return ["video_id,time,event,score", flash, ["quiet", 0, "play", 0]]


def test_the_bundle_is_what_kaggles_client_takes(packed):
    folder, printed = packed
    dataset = json.loads((folder / "dataset" / "dataset-metadata.json").read_text())
    kernel = json.loads((folder / "kernel" / "kernel-metadata.json").read_text())
    assert dataset == {
        "title": "pitchspot-bundle",
        "id": "someone/pitchspot-bundle",
        "licenses": [{"name": "other"}],
    }
    assert kernel["id"] == f"someone/{kernel['title']}" != dataset["id"]
    assert (kernel["dataset_sources"], kernel["competition_sources"]) == ([dataset["id"]], [DFL])
    assert (kernel["is_private"], kernel["enable_internet"], kernel["machine_shape"]) == (
        True,
        False,
        "NvidiaTeslaT4",
    )
    assert (folder / "kernel" / kernel["code_file"]).is_file()
    assert [wheel.name.split("-", 2)[2] for wheel in folder.rglob("*.whl")] == [
        "cp311-abi3-manylinux_2_28_x86_64.whl"
    ]
    assert [
        path for path in folder.rglob("*") if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._-]*", path.name)
    ] == []
    commands = [
        [word.strip('"') for word in shlex.split(line, posix=os.name != "nt")]
        for line in printed.splitlines()
    ]
    assert commands == [
        ["kaggle", "datasets", "create", "-p", str(folder / "dataset"), "--dir-mode", "zip"],
        ["kaggle", "kernels", "push", "-p", str(folder / "kernel")],
    ]


@like_kaggle
@pytest.mark.parametrize(
    ("way", "competition", "dataset"),
    [
        (Kernel.mounted, DFL, "pitchspot-bundle"),
        (Kernel.pushed, f"competitions/{DFL}", "datasets/someone/pitchspot-bundle"),
        (Kernel.pasted, f"competitions/{DFL}", "pitchspot-bundle"),
    ],
    ids=["mounted", "pushed", "pasted"],
)
def test_each_way_of_running_gives_the_submission(packed, image, run, tmp_path, way, competition, dataset):
    sample = "video_id,time,event,score\n0012e4_0,1,challenge,1.0\n" if way is Kernel.pushed else None
    kernel = Kernel(tmp_path, image, run, packed[0], competition, dataset, sample)
    done = way(kernel)
    assert done.returncode == 0, done.stderr
    assert re.search(r"of video to score, and the budget leaves 8h2\dm", done.stderr)
    assert kernel.submission() == dfl_submission()
    assert os.listdir(tmp_path / "working") == ["submission.csv"]


@like_kaggle
def test_another_competitions_sample_is_followed_with_no_option(packed, image, run, tmp_path):
    sample = "row_id,video,frame,label,confidence\n0,0012e4_0.mp4,0,pass,0.5\n1,quiet.mp4,0,goal,0.5\n"
    kernel = Kernel(tmp_path, image, run, packed[0], "competitions/cup", "bundle", sample)
    (kernel.data / "test" / "bad.mp4").write_text("not a video")
    kernel.zip("pitchspot")
    done = kernel.pushed()
    assert done.returncode == 0, done.stderr
    assert kernel.submission() == [
        "row_id,video,frame,label,confidence",
        [0, "0012e4_0.mp4", pytest.approx(15, abs=2), "pass", LIKELY],
        [1, "bad.mp4", 0, "pass", 0],
        [2, "quiet.mp4", 0, "pass", 0],
    ]


@like_kaggle
def test_options_travel_in_the_bundle_and_settle_a_sample(weights, image, run, tmp_path):
    sample = "Id,Tape,At,Type,Score\nr001,cam-quiet,0,kick,0.5\n"
    (tmp_path / "sample.csv").write_text(sample)
    options = ["--column", "tape=video", "--column", "At=time", "--time-unit", "milliseconds"]
    options += ["--class", "pass=kick", "--video-id", "cam-{stem}"]
    given = ["--competition", "cup", "--weights", weights, "--sample", tmp_path / "sample.csv"]
    assert pack(tmp_path / "out", *given, *options)["competition_sources"] == ["cup"]
    kernel = Kernel(tmp_path, image, run, tmp_path / "out", "cup", "bundle", sample)
    kernel.zip("pitchspot", with_top=True)
    kernel.zip("weights")
    done = kernel.mounted()
    assert done.returncode == 0, done.stderr
    assert kernel.submission(*options) == [
        "Id,Tape,At,Type,Score",
        ["r001", "cam-0012e4_0", pytest.approx(600, abs=100), "kick", LIKELY],
        ["r002", "cam-quiet", 0, "kick", 0],
    ]


def test_check_follows_the_bundle_that_a_rehearsal_ran(weights, run, command):
    flash_video(Path("data", "match.mp4"), [(15, 0.5, 0.5)], frames=30)
    Path("sample.csv").write_text("row_id,video,frame,label,confidence\n0,match,0,kick,0.5\n")
    pack(Path("upload"), "--weights", weights, "--sample", "sample.csv", "--class", "pass=kick")
    assert run(Path("upload", "kernel", "submit.py"), "--input", "data").returncode == 0
    assert "no fault found, going by upload" in command("check", "submission.csv", "data").stdout
    shutil.rmtree("upload")
    assert "give the competition's own with --sample" in command("check", "submission.csv", "data").stdout


def test_only_the_weights_in_use_are_packed(checkout, packed):
    assert len(list((checkout / "weights").rglob("*.safetensors"))) == 2
    assert [path.name for path in packed[0].glob("**/weights/*.safetensors")] == ["b0.safetensors"]


def test_packed_e2e_spot_brings_its_guide(run, tmp_path):
    write_bundle(tmp_path / "out", Upload("me"), ["e2e-spot"])
    assert sorted(path.stem for path in tmp_path.glob("**/weights/**/*.safetensors")) == ["b0", "regnet"]
    flash_video(tmp_path / "in" / "a.mp4", [], frames=20)
    done = run(tmp_path / "out" / "kernel" / "submit.py", "--input", "in", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "regnet at 64x64" in done.stdout


@like_kaggle
def test_a_dataset_of_videos_needs_no_competition(weights, image, run, tmp_path):
    metadata = pack(tmp_path / "out", "--dataset", "Club/Matches", "--weights", weights)
    assert metadata["dataset_sources"] == ["me/pitchspot-bundle", "club/matches"]
    assert metadata["competition_sources"] == []
    kernel = Kernel(tmp_path, image, run, tmp_path / "out", "datasets/club/matches", "datasets/me/bundle")
    for old, new in (("test", "march"), ("clips", "april")):
        (kernel.data / old).rename(kernel.data / new)
    shutil.rmtree(kernel.data / "train")
    done = kernel.pushed()
    assert done.returncode == 0, done.stderr
    assert [row[:3] for row in kernel.submission()[1:]] == [
        ["april/clips", pytest.approx(0.2, abs=0.1), "play"],
        ["march/0012e4_0", pytest.approx(0.6, abs=0.1), "play"],
        ["march/quiet", 0, "play"],
    ]


@like_kaggle
@pytest.mark.parametrize(
    ("lost", "junk", "message"),
    [
        ("pitchspot", None, "the bundle lacks pitchspot/;"),
        ("pitchspot/errors.py", None, "the bundle lacks pitchspot/errors.py;"),
        ("pitchspot/weights", None, "the bundle lacks pitchspot/weights/b0.safetensors;"),
        ("pitchspot", "pitchspot.zip", "pitchspot.zip: cannot be read"),
        ("pitchspot-bundle.json", None, "pitchspot-bundle.json: cannot be read"),
        ("pitchspot-bundle.json", "pitchspot-bundle.json", "pitchspot-bundle.json: cannot be read"),
        ("av-*.whl", None, "has no av-*.whl"),
    ],
)
def test_a_broken_bundle_says_what_is_missing(packed, image, run, tmp_path, lost, junk, message):
    kernel = Kernel(tmp_path, image, run, packed[0], DFL, "bundle")
    (path,) = kernel.dataset.glob(lost)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    if junk:
        (kernel.dataset / junk).write_text("cut short")
    done = kernel.mounted()
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and line.startswith("pitchspot: ") and message in line


@like_kaggle
@pytest.mark.parametrize(("release", "version"), [(FIRST_RELEASE, 1), ("2c35a0c", 2)])
def test_a_bundle_of_an_earlier_release_runs_under_todays_script_and_can_be_replaced(
    packed, weights, image, run, tmp_path, release, version
):
    git = ["git", "archive", "--format=zip", f"--output={tmp_path / 'old.zip'}", release]
    wanted = ["src", "kernel", "tests/stack_weights.py", "tests/videos.py"]
    if not shutil.which("git") or subprocess.run([*git, *wanted], cwd=Path(__file__).parents[2]).returncode:
        pytest.skip("no history")
    shutil.unpack_archive(tmp_path / "old.zip", old := tmp_path / "old")
    script = """
from stack_weights import flash_weights
from pitchspot.kaggle.pack import Path, Upload, write_bundle
write_bundle(Path("out"), Upload("me"), [str(flash_weights(Path("b0.safetensors"), width=160, height=128))])
"""
    done = run("-c", script, cwd=old, env=os.environ | {"PYTHONPATH": f"{old}/src:{old}/tests"})
    assert done.returncode == 0, done.stderr
    kernel = Kernel(tmp_path, image, run, old / "out", DFL, "bundle")
    assert json.loads((kernel.dataset / "pitchspot-bundle.json").read_text())["format_version"] == version
    kernel.script = (packed[0] / "kernel" / "submit.py").read_text()
    kernel.zip("weights")
    done = kernel.pushed()
    assert done.returncode == 0, done.stderr
    assert kernel.submission() == dfl_submission()

    write_bundle(old / "out", Upload("me"), [str(weights)])
    assert [path.name for path in (old / "out").glob("**/weights/*.safetensors")] == ["1-flash.safetensors"]


@like_kaggle
def test_no_bundle_or_two_is_said_in_one_line(packed, image, run, tmp_path):
    kernel = Kernel(tmp_path, image, run, packed[0], DFL, "one")
    shutil.copytree(kernel.dataset, tmp_path / "input" / "two", copy_function=os.link)
    done = kernel.pushed()
    assert done.returncode == 1
    assert re.fullmatch(r"pitchspot: more than one bundle fits: .*/one and .*/two; .*\n", done.stderr)
    for name in ("one", "two"):
        shutil.rmtree(tmp_path / "input" / name)
    assert re.fullmatch(r"pitchspot: no bundle under .*\n", kernel.pushed().stderr)


def test_an_ensemble_travels_with_its_members_and_is_what_runs(run, tmp_path):
    settings = {"width": 160, "height": 128, "classes": ("goal", "play")}
    runs = [tmp_path / name / "b0+ü.safetensors" for name in ("first", "second")]
    members = tuple(EnsembleMember.of([flash_weights(file, **settings)], n) for n, file in enumerate(runs, 1))
    Ensemble(members, {"play": 2.0}).save(tmp_path / "best.json")
    options = ["--owner", "me", "--competition", "cup", "--weights", str(tmp_path / "best.json"), "--public"]
    printed = (
        CliRunner().invoke(app, ["pack", str(tmp_path / "out"), *options], catch_exceptions=False).stdout
    )
    assert printed.splitlines()[0].endswith("--public")
    for file in runs:
        file.unlink()
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    carried = Ensemble.load(moved / "dataset" / "weights" / "ensemble.json")
    assert [file.name for m in carried.members for file in m.files] == [
        "1-b0__.safetensors",
        "2-b0__.safetensors",
    ]
    assert [replace(m, files=()) for m in carried.members] == [replace(m, files=()) for m in members]

    flash_video(tmp_path / "in" / "a.mp4", [(10, 0.5, 0.5), (35, 0.5, 0.5)], frames=45)
    done = run(moved / "kernel" / "submit.py", "--input", "in", "--output", "out.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert pd.read_csv(tmp_path / "out.csv")["event"].tolist() == ["play"]  # two, but for the radius


@pytest.mark.parametrize(("folders", "models"), [(("a", "b"), 2), (("a", "a"), 1)])
def test_packing_neither_makes_nor_breaks_a_pair(tmp_path, folders, models):
    for folder, name in zip(folders, ("b0", "b1"), strict=True):
        flash_weights(tmp_path / folder / f"{name}.safetensors", architecture=name)
    given = [str(tmp_path / folder) for folder in set(folders)]
    write_bundle(tmp_path / "out", Upload("me"), given)
    for weights in (given, next((tmp_path / "out").rglob("ensemble.json"))):
        assert len(scorer_of(Spotter(weights, "cpu")).parts["standard"]) == models


def test_packing_again_replaces_the_bundle_unless_it_fails(packed, weights, tmp_path, monkeypatch):
    folder = shutil.copytree(packed[0], tmp_path / "out", copy_function=os.link)
    write_bundle(folder, Upload("other"), [str(weights.parent)])
    assert [path.name for path in folder.glob("**/weights/*.safetensors")] == ["1-flash.safetensors"]
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    with pytest.raises(PitchspotError, match="cannot fetch the wheel of av=="):
        write_bundle(folder, Upload("third"), [str(weights)])
    assert "other/" in (folder / "kernel" / "kernel-metadata.json").read_text()
    assert sorted(os.listdir(folder)) == ["dataset", "kernel"]
    with pytest.raises(UsageError, match=r"1-flash\.safetensors: packing would remove"):
        write_bundle(folder, Upload("other"), [str(folder / "dataset" / "weights")])


@pytest.mark.parametrize("files", [["kernel/submit.py"], ["kernel/kernel-metadata.json", "kernel/notes.txt"]])
def test_a_users_own_files_are_never_replaced(weights, tmp_path, files):
    (tmp_path / "kernel").mkdir()
    for name in files:
        (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match=f"{Path(files[-1]).name}: packing would remove"):
        write_bundle(tmp_path, Upload("me"), [str(weights)])


def test_bad_weights_are_refused_before_anything_is_written(tmp_path):
    (tmp_path / "bad.safetensors").write_text("no")
    with pytest.raises(WeightsError, match=r"bad\.safetensors"):
        write_bundle(tmp_path / "out", Upload("me"), [str(tmp_path / "bad.safetensors")])
    assert not (tmp_path / "out").exists()


def test_what_the_kernel_would_refuse_is_refused_before_anything_is_written(weights, tmp_path):
    (sample := tmp_path / "sample.csv").write_text("video,frame,label,score\na,0,kick,1\n")
    for given, choices, error, message in [
        (sample, Choices(), FormatError, "pair them with --class"),
        (sample, Choices(classes=["play=kick"], time_unit="seconds"), UsageError, "has frames"),
        (None, Choices(classes=["goal"]), UsageError, "the weights have only challenge, play, throwin"),
        (None, Choices(time_unit="frames"), UsageError, "--time-unit needs --sample"),
    ]:
        with pytest.raises(error, match=message):
            write_bundle(tmp_path / "out", Upload("me", "cup"), [str(weights)], given, choices)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "wrong",
    [
        {"datasets": ["matches"]},
        {"owner": "a b"},
        {"owner": ""},
        {"competition": "c/cup"},
        {"name": "x" * 44},
    ],
)
def test_names_that_kaggle_would_refuse_are_refused_here(wrong):
    with pytest.raises(UsageError, match=f"--{next(iter(wrong)).removesuffix('s')} "):
        Upload(**{"owner": "me"} | wrong)
