"""Each output of each command replaces its own earlier file, and nobody else's."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from stack_weights import flash_video, flash_weights

PREDICT = "predict match.mp4 --weights flash.safetensors"
# The file, and the command that writes it.
OUTPUTS = {
    "out.csv": f"{PREDICT} --ball out.csv",
    "out/match.npz": f"{PREDICT} --save-scores out",
    "out/match.weights.json": f"{PREDICT} --save-scores out",
    "out/match/results_spotting.json": f"{PREDICT} --format soccernet -o out",
    "out.zip": "export labels.csv -o out.zip",
    "out/index.html": "review match.mp4 labels.csv -o out",
    "out.html": "report match.mp4 labels.csv -o out.html",
    "out.mp4": "clips match.mp4 labels.csv -o out.mp4",
    "out/reel.mp4": "clips match.mp4 labels.csv -o out --reel",
    "out.png": "evaluate labels.csv events.csv --plot out.png",
    "out.svg": "evaluate labels.csv events.csv --plot out.svg",
    "out.pdf": "evaluate labels.csv events.csv --plot out.pdf",
    "sheet.png": "mistakes labels.csv --weights flash.safetensors -o sheet.png",
    "sheet.jpg": "mistakes labels.csv --weights flash.safetensors -o sheet.jpg",
    "replays.csv": "ground match.mp4 --replay 1-2 --middle -o replays.csv",
    "replays.json": "ground match.mp4 --replay 1-2 --middle -o replays.json",
    "replays.zip": "ground match.mp4 --replay 1-2 --middle -o replays.zip",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    flash_video(folder / "match.mp4", [(10, 0.3, 0.4)], size=(160, 90))
    flash_weights(folder / "flash.safetensors", width=160, height=128)
    (folder / "labels.csv").write_text("video_id,time,event\nmatch,0.4,play\nmatch,1.6,play\n")
    (folder / "events.csv").write_text("video_id,time,event,score\nmatch,0.4,play,0.9\n")
    return folder


def somebody_s(path):
    """A sound file of the type that the suffix says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".png", ".jpg", ".pdf"):
        Image.new("RGB", (8, 8)).save(path)
    elif path.suffix == ".npz":
        np.savez(path, tracks=np.zeros(3))
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("notes.txt", "Second half")
    elif path.name == "reel.mp4":
        path.write_bytes(Path("match.mp4").read_bytes().replace(b"Lavf", b"Edit"))
    elif path.suffix == ".mp4":
        shutil.copy("match.mp4", path)
    else:
        texts = {".csv": "video_id,time,event,score,x,y\nmatch,0.400,play,0.9,,\n", ".json": "{}"}
        path.write_text(texts.get(path.suffix, "<svg></svg>"))
    return path.read_bytes()


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_output_replaces_only_its_own_kind(command, inputs, name):
    shutil.copytree(inputs, ".", dirs_exist_ok=True)
    path, arguments = Path(name), OUTPUTS[name].split()
    before = somebody_s(path)
    done = command(*arguments)
    assert (done.returncode, path.read_bytes()) == (2, before)
    assert f"{path}: is not " in done.stderr and done.stderr.count("\n") == 1

    path.unlink()
    assert [command(*arguments).returncode for _ in range(2)] == [0, 0]
    assert path.read_bytes() != before


def test_the_demo_leaves_a_video_of_its_name_alone(command, inputs):
    shutil.copy(inputs / "match.mp4", "demo.mp4")
    assert command("demo", "-o", ".", "--seconds", 1).returncode == 2
    assert Path("demo.mp4").read_bytes() == (inputs / "match.mp4").read_bytes()
