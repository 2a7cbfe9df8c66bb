import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test workers already fill the cores
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test files beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the real command line in a new process."""

    def run(*args, **options):
        command = [sys.executable, "-m", "pitchspot", *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, encoding="utf-8", **options)

    return run
