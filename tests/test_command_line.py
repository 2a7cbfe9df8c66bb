import os
import re
import subprocess
import sys

import pytest

import pitchspot
from pitchspot.cli.app import app

COMMANDS = [info.callback.__name__ for info in app.registered_commands]


def test_the_version_and_short_help(command):
    assert command("--version").stdout == f"pitchspot {pitchspot.__version__}\n"
    shown = command("-h")
    assert shown.returncode == 0 and shown.stdout == command("--help").stdout
    assert "..." not in shown.stdout.partition("Commands:")[2]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_names_no_python_type(command, name):
    shown = command(name.replace("_", "-"), "-h")
    assert shown.returncode == 0
    assert not re.search(r"<(bool|int|float|str|path|list)|<=|>=|RANGE|: None\b|BOOLEAN", shown.stdout)


def test_a_flag_stands_alone_and_a_value_has_a_word(command):
    text = " ".join(command("evaluate", "-h").stdout.split())
    assert "evaluate [OPTIONS] TRUTH PREDICTIONS" in text and "TRUTH Labels:" in text
    assert "--json Print" in text and "--tolerance TIME Count" in text and "One of dfl, ball," in text


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_standard_output_on_a_full_disk_is_one_line(unbuffered):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "pitchspot", "--version"],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered, "LC_ALL": "C"},
        )
    assert (done.returncode, done.stderr) == (
        1,
        "pitchspot: standard output: cannot write: No space left on device\n",
    )


def test_a_message_is_one_line_whatever_a_file_is_called(command):
    done = command("export", "a\n\x1b[31mb.csv", "-o", "o.csv")
    assert (done.returncode, done.stderr) == (1, "pitchspot: a [31mb.csv: No such file or directory\n")
