"""Teams, outcomes and the ball through the commands and Python, on a drawn video."""

import json
import time

import pandas as pd
import pytest
from drawn_match import SECONDS, draw, script_weights
from videos import encode

import pitchspot
from pitchspot.batch.run import RunOptions, run_videos
from pitchspot.batch.writers import ScoresFolder
from pitchspot.formats.ball import read_ball
from pitchspot.kaggle import submission
from pitchspot.possession.reader import PictureReader
from pitchspot.postprocess.saved import with_weaker
from pitchspot.scores import Scores, join

TEAMS = "Rovers=red,United=white"
NAMES = ["Rovers"] * 3 + ["United"] * 2


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / "match.mp4", [draw()] * 50, fps=6.25)


@pytest.fixture
def weights(tmp_path, monkeypatch):
    return script_weights(tmp_path / "script.safetensors", monkeypatch)


def test_predict_and_export_give_the_same_play(command, video, weights, tmp_path):
    options = "--teams", TEAMS, "--ball", "ball.csv", "--save-scores", "scores", "--min-score", 0.01
    assert command("predict", video, "--weights", weights, "-o", "all.csv", *options).returncode == 0
    table = pd.read_csv("all.csv", keep_default_na=False)
    assert table["team"].tolist() == NAMES
    assert table["outcome"].tolist() == ["complete", "lost", "", "complete", ""]
    assert pd.read_csv("ball.csv").columns.tolist()[:5] == ["video_id", "time", "x", "y", "score"]
    assert read_ball("ball.csv").set_index("time").loc[2.0, ["x", "y"]].tolist() == pytest.approx([0.4, 0.8])

    command("export", "scores", "-o", "named.csv", "--teams", TEAMS)
    command("export", "scores", "-o", "colours.csv")
    command("export", "colours.csv", "-o", "renamed.csv", "--teams", TEAMS)
    assert pd.read_csv("colours.csv")["team"].tolist() == ["red"] * 3 + ["white"] * 2
    for name in ("named.csv", "renamed.csv"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "all.csv").read_bytes()


def test_weaker_events_from_saved_scores_take_the_names_of_the_others(video, weights, tmp_path):
    spotter = pitchspot.Spotter(weights, "cpu")
    scores = spotter.scores(video)
    scores.probabilities[160:] /= 3
    scores.save(file := tmp_path / "match.npz")
    named = spotter.events(scores, teams=TEAMS)
    assert len(named) == 4 and with_weaker(named, "match", file, 0.1).table["team"].tolist() == NAMES


def test_soccernet_output_has_receptions_as_drives(command, video, weights, tmp_path):
    command("predict", video, "--weights", weights, "-o", "own.json", "--save-scores", "scores")
    command("export", "scores", "-o", "exported.json")
    for name in ("own.json", "exported.json"):
        found = json.loads((tmp_path / name).read_bytes())["predictions"]
        drives = [(one["position"], one["team_name"]) for one in found if one["label"] == "DRIVE"]
        assert drives == [("2000", "red"), ("4200", "white")] and len(found) == 7


def test_segments_read_what_a_whole_pass_reads(video, weights):
    spotter = pitchspot.Spotter(weights, "cpu")
    whole = spotter.scores(video)
    parts = join([spotter.scores(video, *span) for span in [(0, 2.02), (2.02, 4.3), (4.3, None)]])
    for name in PictureReader.names:
        assert (whole.auxiliary[name] == parts.auxiliary[name]).all()
    assert spotter.events(parts, teams=TEAMS).table.equals(spotter.spot(video, teams=TEAMS))
    assert spotter.ball(video).equals(spotter.ball(parts))


def test_a_stream_keeps_only_kicks_waiting(weights):
    picture, shown = draw(), []

    def camera():
        for index in range(25 * SECONDS):
            shown.append(index / 25)
            yield picture

    found = [(event, shown[-1]) for event in pitchspot.Spotter(weights, "cpu").stream(camera(), teams=TEAMS)]
    waits = {"play": 5.0, "shot": 2.8, "challenge": 1.3}
    assert all(now - event.time <= waits[event.event] for event, now in found)
    events = sorted((event for event, _ in found), key=lambda event: event.time)
    assert [event.team for event in events] == NAMES
    assert [event.outcome for event in events[:3]] == ["complete", "lost", ""]


def test_weights_without_the_maps_leave_the_columns_empty(command, video, tmp_path, monkeypatch):
    weights = script_weights(tmp_path / "plain.safetensors", monkeypatch, auxiliary=())
    result = command("predict", video, "--weights", weights, "-o", "events.csv", "--ball", "ball.csv")
    assert result.returncode == 0 and "do not look for the ball" in result.stderr
    events, ball = pd.read_csv("events.csv"), pd.read_csv("ball.csv")
    assert len(events) == 5 and events.loc[:, "team":].isna().all(axis=None)
    assert len(ball) >= 6 * 8 and ball.loc[:, "x":].isna().all(axis=None)


def test_a_run_that_writes_no_teams_reads_no_shirts(video, weights, tmp_path):
    spotter = pitchspot.Spotter(weights, "cpu")
    folder = ScoresFolder(tmp_path / "scores", spotter.ensemble)
    assert not run_videos(spotter, {"match": video}, RunOptions(0.5, read_play=False), [folder]).events.teams
    assert not Scores.load(tmp_path / "scores/match.npz").auxiliary.keys() & set(PictureReader.names)


def test_the_kernel_reads_the_play_for_a_sample_that_asks_for_it(video, weights, tmp_path):
    sample, output = tmp_path / "sample.csv", tmp_path / "submission.csv"
    sample.write_text("video_id,time,event,score,team,outcome\nmatch,0.5,play,1,blue,complete\n")
    options = {"--input": video.parent, "--sample": sample, "--weights": weights, "--output": output}
    arguments = [f"{name}={value}" for name, value in options.items()]
    assert submission.main(arguments, tmp_path / "no-kaggle", time.monotonic()) == 0
    assert pd.read_csv(output)[["team", "outcome"]].to_numpy().tolist() == [
        ["red", "complete"],
        ["red", "lost"],
        ["white", "complete"],
    ]


def test_a_colour_that_nobody_wears_is_pointed_out(command, video, weights):
    result = command("predict", video, "--weights", weights, "--teams", "Rovers=red,City=navy")
    assert "none is called City; seen: white" in result.stderr and "Rovers" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--teams", "Rovers=teal"], "not a shirt colour"),
        (["--ball", "a.csv", "-o", "a.csv"], "different files"),
    ],
)
def test_bad_options_are_refused_before_any_work(command, video, options, message, tmp_path):
    result = command("predict", video, *options)
    assert result.returncode == 2 and message in result.stderr and not list(tmp_path.iterdir())
