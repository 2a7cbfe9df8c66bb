import copy
import logging
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test workers already fill the cores
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job and its children ignore Ctrl-C
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_cache_folder(tmp_path_factory, monkeypatch):
    """A run without an output keeps its unfinished work there."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / f"cache-{uuid.uuid4().hex}"))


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


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run the real command line in this process, in `tmp_path`, which spares starting Python each time."""
    from pitchspot.cli.app import main

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["pitchspot", *map(str, args)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exited:
            main()
        return subprocess.CompletedProcess(args, exited.value.code or 0, *capsys.readouterr())

    log = logging.getLogger("pitchspot")
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(log, name, copy.copy(getattr(log, name)))
    monkeypatch.chdir(tmp_path)
    yield run
    log.setLevel(logging.NOTSET)
