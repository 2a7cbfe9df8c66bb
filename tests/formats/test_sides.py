"""SoccerNet's team task knows teams only as left and right."""

import json
from pathlib import Path

import numpy as np
import pytest

from pitchspot import Events, evaluate
from pitchspot.formats import read_events, write_events

MATCH = "video_id,time,event,team\ng,10,play,red\ng,12,play,\ng,14,shot,white\ng,4000,play,red\n"


def written(path="o.json"):
    return [
        (int(one["position"]) // 1000, one["team"])
        for one in json.loads(Path(path).read_text())["predictions"]
    ]


def attacking(times, teams, ways):
    """Passes that gain 25 m each."""
    places = {"pitch_x": 50, "pitch_y": 30, "end_pitch_x": 50 + 25 * np.array(ways), "end_pitch_y": 30}
    return Events({"video_id": "g", "time": times, "event": "play", "team": teams, **places})


def test_every_prediction_has_a_side_and_its_team_reads_back(command):
    Path("e.csv").write_text(MATCH)
    assert "of 4 of 4 events is a guess" in command("export", "e.csv", "-o", "o.json").stderr
    assert written() == [(10, "left"), (12, "left"), (14, "right"), (4000, "left")]
    assert read_events("o.json").table["team"].tolist() == ["red", "", "white", "red"]
    assert not read_events("o.json").extra_columns


def test_predict_says_when_it_guesses_the_sides_and_its_saved_scores_evaluate_alike(command, shared):
    video = shared / "footage/videos/tv_realmadrid_sevilla.mp4"
    done = command(
        "predict", video, "--end", "4", "--min-score", "0.01", "-o", "o.json", "--save-scores", "s"
    )
    assert done.returncode == 0 and "is a guess; `pitchspot export --left TEAM`" in done.stderr
    Path("truth.csv").write_text("time,event\n0,start\n1.85,DRIVE\n2.7,PASS\n3,end\n")
    written, saved = (
        json.loads(command("evaluate", "truth.csv", name, "--metric", "ball", "--json").stdout)["per_class"]
        for name in ("o.json", "s")
    )
    assert saved == written and saved["DRIVE"] > 0


def test_sides_follow_from_the_pitch_and_change_at_half_time(tmp_path):
    times, teams = [*range(10), *range(4000, 4010)], ["white", "red"] * 10
    events, sides = (
        attacking(times, teams, [-1, 1] * 5 + [1, -1] * 5),
        ["right", "left"] * 5 + ["left", "right"] * 5,
    )
    write_events(events, tmp_path / "o.json")
    assert written(tmp_path / "o.json") == list(zip(times, sides, strict=True))
    truth = Events({"video_id": "g", "time": times, "event": "PASS", "team": sides})
    assert evaluate(truth, events, "team").score == evaluate(truth, tmp_path / "o.json", "team").score == 1


def test_the_team_that_starts_on_the_left_can_be_named(command):
    Path("e.csv").write_text(MATCH)
    assert (
        command("export", "e.csv", "-o", "o.json", "--left", "White", "--second-half", "1:00:00").returncode
        == 0
    )
    assert written() == [(10, "right"), (12, "left"), (12, "right"), (14, "left"), (4000, "left")]


def test_a_second_half_in_a_video_of_its_own_has_the_ends_changed(command):
    Path("e.csv").write_text("video_id,time,event,team\ng/1_720p,10,play,red\ng/2_720p,20,play,red\n")
    command("export", "e.csv", "-o", "o.json", "--left", "red")
    assert written() == [(10, "left"), (20, "right")]


@pytest.mark.parametrize(
    ("team", "message"), [("blue", "names 0 of the teams of g (red, white)"), ("red", "with --second-half")]
)
def test_sides_that_cannot_be_told_are_refused(command, team, message):
    Path("e.csv").write_text(MATCH)
    done = command("export", "e.csv", "-o", "o.json", "--left", team)
    assert done.returncode == 2 and message in done.stderr


def test_a_named_team_still_answers_to_its_colour(command):
    Path("e.csv").write_text("video_id,time,event,team,kit\nm,1,pass,Rovers,red\nm,2,pass,United,white\n")
    assert command("export", "e.csv", "-o", "one.csv", "--team", "White").returncode == 0
    assert read_events("one.csv").table["team"].tolist() == ["United"]
    assert command("export", "e.csv", "-o", "sides.csv", "--left", "white").returncode == 0
    assert read_events("sides.csv").table["team"].tolist() == ["right", "left"]
    assert command("export", "e.csv", "-o", "none.csv", "--team", "blue").returncode == 2
