import csv
import io
from pathlib import Path

import pytest

from pitchspot.formats import read_labels

EVENTS = """video_id,time,event,team,outcome
m,10,play,red,complete
m,20,play,white,lost
m,20.5,play,red,lost
m,30,challenge,white,
m,40,shot,red,
m,3000,throwin,red,Incomplete
"""


@pytest.fixture
def exported(command):
    def run(*options, text=EVENTS):
        Path("in.csv").write_text(text)
        done = command("export", "in.csv", "-o", "out.csv", *options)
        assert done.returncode == 0, done.stderr
        return list(csv.DictReader(io.StringIO(Path("out.csv").read_text())))

    return run


@pytest.mark.parametrize(
    ("options", "times"),
    [
        ("--outcome lost", [20, 20.5, 3000]),
        ("--outcome Incomplete --team red", [20.5, 3000]),
        ("--outcome complete,lost --classes pass", [10, 20, 20.5]),
        ("--outcome lost --classes shot,pass", [20, 20.5, 40]),
    ],
)
def test_events_are_chosen_by_outcome(exported, options, times):
    assert [float(row["time"]) for row in exported(*options.split())] == times


def test_a_mistyped_outcome_is_refused(command):
    Path("in.csv").write_text(EVENTS)
    done = command("export", "in.csv", "-o", "out.csv", "--outcome", "lots")
    assert done.returncode == 2 and "has no outcome 'lots'; choose from complete, lost" in done.stderr


@pytest.mark.parametrize(
    ("options", "spans"),
    [
        ("--team red", [[0, 19], [20.25, 3100]]),
        ("--outcome lost", [[0, 9], [11, 3100]]),
        ("--classes pass", [[0, 3100]]),
    ],
)
def test_a_label_that_is_left_out_does_not_become_background(exported, options, spans):
    exported(*options.split(), text=EVENTS + "m,0,start\nm,3100,end\n")
    assert read_labels("out.csv").spans("m").tolist() == spans


def test_export_keeps_the_match_clock(exported):
    rows = exported("--first-half", "5", "--second-half", "49:00", "--team", "red")
    assert [(row["half"], row["match_clock"]) for row in rows[::3]] == [("1", "0:05"), ("2", "46:00")]
