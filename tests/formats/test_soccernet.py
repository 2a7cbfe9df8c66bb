import gzip
import json
import zipfile

import pytest

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events, Labels
from pitchspot.formats import read_dataset, read_events, read_labels, soccernet, text, write_events
from pitchspot.formats.cameras import read_scenes
from pitchspot.formats.pairing import pair_videos
from pitchspot.formats.selection import id_of_video
from pitchspot.metrics import evaluate

GAME = "league/2019-2020/2019-10-01 - A - B"


def rows(events):
    return events.table.iloc[:, :4].values.tolist()


def touch(folder, *names):
    for size, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"x" * size)


def test_position_wins_over_the_clock(tmp_path):
    entries = [
        {"gameTime": "2 - 07:41", "label": "Corner", "position": "461280"},
        {"gameTime": "1 - 101:02", "label": "Goal"},
    ]
    (tmp_path / "Labels-v2.json").write_text(json.dumps({"annotations": entries}))
    assert rows(read_labels(tmp_path).events) == [["2", 461.28, "Corner", 1], ["1", 6062, "Goal", 1]]


def test_a_submission_has_a_file_for_every_game_and_ball_names(tmp_path):
    events = Events.from_rows([(f"{GAME}/2_720p", 461.5, "play", 0.75)])
    write_events(events, tmp_path / "out.zip", video_ids=["quiet/224p"])
    write_events(events, tmp_path / "out", "soccernet")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert archive.namelist() == [f"{GAME}/results_spotting.json", "quiet/results_spotting.json"]
        assert json.loads(archive.read(archive.namelist()[0]))["predictions"] == [
            {
                "gameTime": "2 - 07:41",
                "label": "PASS",
                "position": "461500",
                "team": "left",
                "team_name": "",
                "half": "2",
                "confidence": "0.75",
            }
        ]
    for name in ("out", "out.zip"):
        assert rows(read_events(tmp_path / name)) == [[f"{GAME}/2", 461.5, "PASS", 0.75]]


def test_results_are_not_doubled_or_written_outside_their_folder(tmp_path):
    with pytest.raises(UsageError, match="same half"):
        write_events(Events(), tmp_path / "out", "soccernet", ["g/1_224p", "g/1_720p"])
    with pytest.raises(FormatError, match="outside"):
        write_events(Events(), tmp_path / "out", "soccernet", ["../g"])
    assert list(tmp_path.iterdir()) == []


def test_e2e_spot_files(tmp_path):
    videos = [{"video": "a", "fps": 50, "events": [{"frame": 310, "label": "PASS", "score": 0.5}]}]
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps(videos).encode()))
    (tmp_path / "train.json").write_text(json.dumps([*videos, {"video": "b", "fps": 25, "events": []}]))
    assert rows(read_events(tmp_path / "a.json.gz")) == [["a", 6.2, "PASS", 0.5]]
    assert read_labels(tmp_path / "train.json").video_ids == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("3", "no list of 'predictions'"),
        ('{"predictions": [3]}', "entry 1: has a field of the wrong type"),
        ('{"predictions": [{"half": 1, "position": 4, "label": "PASS"}]}', "entry 1: has no 'confidence'"),
        pytest.param("[" * 500_000, "nested too deeply|not valid JSON", id="nested"),
    ],
)
def test_bad_json_is_refused_with_the_entry_and_cause(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(FormatError, match=f"a.json.*({message})"):
        read_events(tmp_path / "a.json")


def test_a_zip_that_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("g/results_spotting.json", b" " * (text.MAX_JSON_BYTES + 1))
    with pytest.raises(FormatError, match="limit of 64 MiB"):
        read_events(tmp_path / "a.zip")


def test_ids_pair_only_where_there_is_no_doubt():
    assert pair_videos(["train/a", "g/2_224p", "h/720p"], ["a", "x/g/2", "h/1"]) == {
        "train/a": "a",
        "g/2_224p": "x/g/2",
        "h/720p": "h/1",
    }
    assert pair_videos(["match"], ["1"]) == {"match": "1"}
    assert pair_videos(["x/a", "y/a"], ["a"]) == {}
    assert pair_videos(["1", "2"], ["2", "3"]) == {"2": "2"}


def test_a_soccernet_folder_is_a_dataset_at_its_higher_resolution(tmp_path):
    soccernet.write_labels(Labels(Events.from_rows([(f"{GAME}/2", 3.5, "PASS")])), tmp_path)
    touch(tmp_path / GAME, "1_224p.mkv", "2_224p.mkv", "2_720p.mkv")
    dataset = read_dataset(tmp_path)
    assert dataset.videos == {f"{GAME}/2_720p": tmp_path / GAME / "2_720p.mkv"}
    assert rows(dataset.labels.events) == [[f"{GAME}/2_720p", 3.5, "PASS", 1]]


def test_a_dfl_folder_is_a_dataset_and_a_missing_video_is_named_by_its_row(tmp_path):
    touch(tmp_path, "train/a.mp4", "test/a.mp4", "test/b.mp4", "sample_submission.csv")
    (tmp_path / "train.csv").write_text("video_id,time,event\na,1,play\n")
    assert read_dataset(tmp_path).videos == {"a": tmp_path / "train/a.mp4"}
    (tmp_path / "train.csv").write_text("video_id,time,event\na,1,play\nb,1,play\n")
    with pytest.raises(FormatError, match=r"train\.csv line 3: .* video named b"):
        read_dataset(tmp_path)


def test_soccertrack_s_actions_are_labels_with_teams(tmp_path):
    actions = [{"gameTime": "1 - 0:04", "label": "PASS", "position": "4200", "team": "left", "player_id": 9}]
    (tmp_path / "actions.json").write_text(json.dumps({"match_id": "match_1", "fps": 25, "actions": actions}))
    table = read_labels(tmp_path / "actions.json").events.table
    assert table[["video_id", "time", "team", "player_id"]].values.tolist() == [["match_1", 4.2, "left", "9"]]


def test_frame_numbers_need_a_frame_rate(command, tmp_path):
    (tmp_path / "clip.json").write_text(
        '{"predictions": [{"frame": 100, "label": "PASS", "confidence": 0.8}]}'
    )
    refused = command("export", "clip.json", "-o", "o.csv")
    assert refused.returncode == 1 and "give the frame rate with --fps" in refused.stderr
    assert command("export", "clip.json", "-o", "o.csv", "--fps", 50).returncode == 0
    assert rows(read_events("o.csv")) == [["clip", 2, "PASS", 0.8]]


@pytest.mark.parametrize("video_ids", [["match_1"], ["match_1/1", "match_1/2"]])
def test_one_game_s_file_is_called_as_it_says_and_still_fits_any_video(tmp_path, video_ids):
    path = tmp_path / "results_spotting.json"
    write_events(Events.from_rows((name, 5, "play", 0.5) for name in video_ids), path)
    assert read_events(path).video_ids == read_events(tmp_path).video_ids == video_ids
    truth = Events.from_rows((name.replace("match_1", "other"), 5, "play") for name in video_ids)
    assert evaluate(truth, path).score == evaluate(path, truth, "dfl").score == 1


def test_shots_receptions_and_teams_are_written(tmp_path):
    events = Events({"video_id": "g", "time": [1, 2], "event": ["shot", "reception"], "team": ["left", ""]})
    write_events(events, tmp_path / "g.json")
    written = json.loads((tmp_path / "g.json").read_text())["predictions"]
    assert [(entry["label"], entry.get("team")) for entry in written] == [("SHOT", "left"), ("DRIVE", "left")]


def test_a_video_whose_name_ends_in_a_space_finds_its_own_events(tmp_path):
    write_events(Events.from_rows([("match ", 1, "play"), ("other", 2, "play")]), tmp_path / "e.csv")
    events = read_events(tmp_path / "e.csv")
    assert events.of_video(id_of_video(tmp_path / "match .mp4", events.video_ids, tmp_path)).table[
        "time"
    ].tolist() == [1]


def test_a_tree_s_labels_are_never_mixed_into_its_predictions(tmp_path):
    soccernet.write_labels(Labels(Events.from_rows([("a/1", 1, "PASS"), ("b/1", 2, "PASS")])), tmp_path)
    assert len(read_events(tmp_path)) == 2
    write_events(Events.from_rows([("a/1", 3, "play", 0.5)]), tmp_path, "soccernet")
    assert rows(read_events(tmp_path)) == [["a/1", 3, "PASS", 0.5]]


def test_a_replay_links_to_its_action_however_that_is_spelled(tmp_path):
    shot = {"gameTime": "1 - 00:30", "link": {"label": "shots\xa0on target", "half": "1", "time": "00:10"}}
    (tmp_path / "Labels-cameras.json").write_text(json.dumps({"annotations": [shot]}))
    assert read_scenes(tmp_path)[""][0].action.label == "Shots on target"
