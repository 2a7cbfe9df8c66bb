import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from stack_weights import flash_weights

from pitchspot.messages import log_to_stderr

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def said(capsys):
    """Call it for the messages since the last call."""
    log_to_stderr()
    return lambda: capsys.readouterr().err


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """A small model that takes a white flash for a play."""
    return flash_weights(tmp_path_factory.mktemp("run") / "flash.safetensors", width=160, height=128)


@pytest.fixture(scope="session")
def checkout(tmp_path_factory, weights):
    """A copy of the project whose shipped weights are that model."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("src", "kernel"):
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "weights" / "another-method").mkdir(parents=True)
    shutil.copy(weights, folder / "weights" / "another-method")
    shutil.copy(weights, folder / "weights" / "b0.safetensors")
    (folder / "weights" / "README.md").write_text("The model card.\n")
    return folder


@pytest.fixture(scope="session")
def run():
    def run(*args, python=sys.executable, **options):
        return subprocess.run([python, *map(str, args)], capture_output=True, encoding="utf-8", **options)

    return run
