"""Giving names to the teams of a table of events."""

import pandas as pd
import pytest

from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.possession.colours import COLOURS
from pitchspot.possession.names import kits_of, named_teams, parse_teams, warn_of_unseen


def match(*teams, video_id="match"):
    return Events({"video_id": video_id, "time": range(len(teams)), "event": "play", "team": teams})


def teams_of(events):
    return events.table["team"].tolist()


@pytest.mark.parametrize(
    ("seen", "teams", "names"),
    [
        (("red", "white"), "Rovers=red,United=white", ["Rovers", "United"]),
        (("red", "white"), " FC A=B = White , Rovers=RED,", ["Rovers", "FC A=B"]),
        (("red", "white"), {"Rovers": "red"}, ["Rovers", "white"]),
        (("red", "white"), "Rovers=red,City=Sky Blue", ["Rovers", "white"]),
        (("red", "white"), "white=red,red=white", ["white", "red"]),
        (("red", "white"), "white=red", ["white", "other white"]),
        (("navy", "white"), "City=blue", ["City", "white"]),
        (("navy", "blue"), "City=blue", ["navy", "City"]),
        (("navy", "skyblue"), "City=blue", ["navy", "skyblue"]),
        (("navy", "skyblue"), "City=blue,Town=black", ["Town", "City"]),
        (("navy", "white"), "City=blue,Town=black", ["navy", "white"]),
    ],
)
def test_a_colour_names_the_one_team_that_it_can_mean(seen, teams, names):
    named = named_teams(match(*seen, ""), teams)
    assert teams_of(named) == [*names, ""]
    assert kits_of(named) == dict(zip(names, seen, strict=True))


def test_a_colour_that_nobody_wears_names_nobody(caplog):
    naming = [one for one in COLOURS if teams_of(named_teams(match("red"), f"Celtic={one}")) == ["Celtic"]]
    assert naming == ["red"]
    teams = "Celtic=green,Madrid=white"
    warn_of_unseen(teams, named_teams(match("red", "white"), teams))
    assert "No team was seen in green, so none is called Celtic; seen: red" in caplog.text


def test_each_video_is_named_by_itself():
    halves = Events.concat([match("navy", "white"), match("white", "blue", video_id="second")])
    assert teams_of(named_teams(halves, "City=blue")) == ["City", "white", "white", "City"]


@pytest.mark.parametrize("output", ["named.csv", "named.xml"])
@pytest.mark.parametrize("again", ["Benfica=white", "Benfica=real madrid"])
def test_named_teams_can_be_named_again(command, output, again):
    match("red", "white").table.to_csv("plain.csv", index=False)
    command("export", "plain.csv", "-o", output, "--teams", "Sevilla=red,Real Madrid=white")
    result = command("export", output, "-o", "again.csv", "--teams", again)
    assert "No team" not in result.stderr
    found = pd.read_csv("again.csv")[["team", "kit"]].to_numpy().tolist()
    assert found == [["Sevilla", "red"], ["Benfica", "white"]]


@pytest.mark.parametrize(
    "teams", ["red", "=red", "A=red,B=red", "A=red,a=blue", "A=teal", "A=red,B=blue,C=pink", 3]
)
def test_unclear_teams_are_refused(teams):
    with pytest.raises(UsageError, match=r"teams|colour"):
        parse_teams(teams)


def test_naming_where_no_team_was_seen_says_why(caplog):
    warn_of_unseen("Rovers=red", match("", ""))
    assert "players head" in caplog.text
