"""`review`, `clips` and `export`, and how all three commands choose their events."""

import json
import re
from pathlib import Path

import av
import numpy as np
import pytest
from videos import damage, encode, number_of, numbered, numbered_video

import pitchspot
from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events, Labels
from pitchspot.formats import read_events, write_events
from pitchspot.formats.ball import read_ball
from pitchspot.formats.selection import filtered, id_of_video
from pitchspot.scores import Scores
from pitchspot.video import VideoReader, probe


def number_at(path, time):
    return number_of(VideoReader(path).read([round(time * 25)])[0])


def test_clips_are_filtered_and_cut_at_the_chosen_lead(command, video, events, tmp_path):
    options = ["--classes", "Play,throwin", "--min-score", 0.75, "--lead", "0.4s", "--lag", 1, "--lines", 48]
    result = command("clips", video, events, "-o", tmp_path, *options)
    assert result.returncode == 0, result.stderr
    paths = sorted(tmp_path.iterdir())
    assert [path.name for path in paths] == ["001_00m02s_play.mp4", "002_00m10s_play.mp4"]
    assert result.stdout.splitlines() == [str(path) for path in paths]
    assert [number_at(path, 0.4) for path in paths] == [50, 250]
    info = probe(paths[0])
    assert (info.duration, info.height, info.has_audio) == (1.4, 48, True)


def test_names_stay_plain_in_clips_and_chapters(command, video, tmp_path):
    names = ["../../up", "=a;b#\\c", '<b a="1">&', "前" * 300, "..."]
    write_events(Events.from_rows(("match", n + 1, name) for n, name in enumerate(names)), tmp_path / "e.csv")
    for output in ("out/clips", "out/reel.mp4"):
        assert command("clips", video, "e.csv", "-o", output, "--lead", 0, "--lag", 0.2).returncode == 0
    written = sorted(path.name[11:] for path in (tmp_path / "out/clips").iterdir())
    assert written == ["a-b-c.mp4", "b-a-1.mp4", "event.mp4", "up.mp4", "前" * 40 + ".mp4"]

    with av.open(str(tmp_path / "out/reel.mp4")) as reel:
        chapters = [(float(c["start"] * c["time_base"]), c["metadata"]["title"]) for c in reel.chapters()]
    assert [title for _, title in chapters] == [f"0:0{n + 1} {name}"[:60] for n, name in enumerate(names)]
    assert [number_at(tmp_path / "out/reel.mp4", start) for start, _ in chapters] == [25, 50, 75, 100, 125]


def test_a_reel_of_one_team_s_passes_merges_overlaps_and_shows_a_caption_and_the_ring(command, tmp_path):
    video = numbered_video(tmp_path / "match .mp4", 200, size=(320, 192))
    rows = [
        (1, "play", "Köln"),
        (1.6, "play", "Köln"),
        (3, "play", "red"),
        (4, "throwin", "Köln"),
        (6, "play", "Köln"),
    ]
    write_events(
        Events.from_rows(("match ", t, name, 1, 0.75, 0.7, team) for t, name, team in rows),
        tmp_path / "e.csv",
    )
    options = ["--classes", "pass,shot", "--team", "köln", "--lead", 0.6, "--lag", 0.6]
    result = command("clips", video, "e.csv", "-o", "reel.mp4", *options)
    assert result.returncode == 0 and "no event of class shot" in result.stderr
    pictures = list(VideoReader(tmp_path / "reel.mp4"))
    assert [number_of(picture) for picture in pictures] == [*range(10, 55), *range(135, 165)]
    with av.open(str(tmp_path / "reel.mp4")) as reel:
        chapters = [(float(c["start"] * c["time_base"]), c["metadata"]["title"]) for c in reel.chapters()]
    assert chapters == [(0, "0:01 Pass · Köln"), (0.6, "0:01 Pass · Köln"), (1.8, "0:06 Pass · Köln")]

    def marks(picture):
        """Whether there is white on the grey half: where the caption goes, and around the event's place."""
        return bool((picture[170:, :100] > 190).any()), bool((picture[120:148, 226:254] > 190).any())

    assert [marks(pictures[frame]) for frame in (0, 15, 30, 44, 60)] == [
        (True, ring) for ring in (0, 1, 1, 0, 1)
    ]
    assert command("clips", video, "e.csv", "-o", "reel.mp4", *options, "--plain").returncode == 0
    assert marks(VideoReader(tmp_path / "reel.mp4").read([15])[0]) == (False, False)


def test_a_reel_of_lost_passes_runs_on_the_match_clock_from_the_command_and_python(command, video, tmp_path):
    rows = "time,event,team,outcome", "2,play,red,complete", "12,play,red,lost", "14,play,white,lost"
    (tmp_path / "e.csv").write_text("\n".join(rows))
    halves = ["--first-half", "1-8", "--second-half", 10]
    options = ["--outcome", "lost", "--teams", "Rovers=red", "--team", "Rovers", "--lead", 0.2, "--lag", 0.2]
    assert command("clips", video, "e.csv", "-o", "reel.mp4", *options, *halves).returncode == 0
    with av.open(str(tmp_path / "reel.mp4")) as reel:
        assert [one["metadata"]["title"] for one in reel.chapters()] == ["45:02 Pass · Rovers · lost"]
    same = {"outcome": "lost", "teams": "Rovers=red", "team": "Rovers", "lead": 0.2, "lag": "0.2s"}
    table = read_events(tmp_path / "e.csv").table.assign(video_id="match")
    (path,) = pitchspot.clips(video, table, tmp_path / "own.mp4", first_half="1-8", second_half=10, **same)
    np.testing.assert_array_equal(list(VideoReader(path)), list(VideoReader(tmp_path / "reel.mp4")))


def test_choosing_no_event_is_an_error(command, video, events, tmp_path):
    result = command("clips", video, events, "-o", "none.mp4", "--min-score", 0.95)
    assert (result.returncode, (tmp_path / "none.mp4").exists()) == (1, False)
    assert "none.mp4: nothing was written" in result.stderr


def test_a_clip_runs_across_the_join_of_turned_chapters(command, tmp_path):
    for name, first in (("GX010007.mp4", 0), ("GX020007.mp4", 25)):
        encode(tmp_path / "camera" / name, (np.rot90(numbered(first + n), 2) for n in range(25)))
    write_events(Events.from_rows([("GX010007", 1, "play")]), tmp_path / "e.csv")
    options = ["--join", "--rotate", 180, "--lead", 0.2, "--lag", 0.2]
    assert command("clips", "camera", "e.csv", "-o", "clips", *options).returncode == 0
    assert [number_of(picture) for picture in VideoReader(tmp_path / "clips/001_00m01s_play.mp4")] == [
        *range(20, 30)
    ]


def test_review_takes_weaker_events_from_saved_scores_and_says_that_they_are_partial(command, tmp_path):
    def page(*arguments):
        result = command("review", "match .mp4", *arguments)
        assert result.returncode == 0, result.stderr
        assert [path.name for path in (tmp_path / "match-review").iterdir()] == ["index.html"]
        text = (tmp_path / "match-review/index.html").read_text(encoding="utf-8")
        return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1]), result.stderr

    numbered_video(tmp_path / "match .mp4", 200)
    curve = sum(
        top * np.exp(-(((np.arange(200) - frame) / 3) ** 2)) for frame, top in ((50, 0.9), (150, 0.3))
    )
    Scores("match ", ("play",), 25, curve[:, None]).save_in(tmp_path / "scores")
    (tmp_path / "e.csv").write_text("video_id,time,event,score,team\nmatch ,2,play,0.8,red\n")
    (tmp_path / "truth.csv").write_text("video_id,time,event\nmatch,6,play\n")
    (tmp_path / "ball.csv").write_text("video_id,time,x,y,score\nmatch ,2,0.5,0.5,1\nother,3,,,\n")
    data, messages = page(
        "e.csv", "--scores", "scores", "--min-score", 0.1, "--ball", "ball.csv", "--truth", "truth.csv"
    )
    found = [(event["time"], event.get("team"), event["mark"]) for event in data["events"]]
    assert found == [(2, "red", "false alarm"), (6, None, "hit"), (6, None, "miss")]
    assert (messages, data["notes"], data["ball"]["times"]) == ("", [], "0AcAAA==")

    Scores("match ", ("play",), 25, curve[:175, None], cut=True).save_in(tmp_path / "scores")
    data, messages = page("scores")
    assert ([event["time"] for event in data["events"]], len(data["curves"])) == ([2], 1)
    assert messages.count("only 0:00.00 to 0:07.00") == 1 and "partial" in data["notes"][0]


def test_review_leaves_somebody_s_own_page_alone(command, video, events, tmp_path):
    (tmp_path / "index.html").write_text("<h1>Our club</h1>")
    result = command("review", video, events, "-o", ".")
    assert (result.returncode, (tmp_path / "index.html").read_text()) == (2, "<h1>Our club</h1>")


def test_the_ball_s_track_is_read_as_people_save_it(tmp_path):
    (path := tmp_path / "ball.csv").write_text("Ball\nTime;X;Y\n0:01,5;0,25;0,5\n\n2;;\n")
    assert read_ball(path).iloc[:, :4].fillna(-1).values.tolist() == [["", 1.5, 0.25, 0.5], ["", 2, -1, -1]]
    path.write_text("video_id,time,x,y\nmatch,1,640,360\n")
    with pytest.raises(FormatError, match=r"ball\.csv line 2: x is 640"):
        read_ball(path)


def test_damage_and_events_past_the_end_are_reported_and_the_rest_is_written(command, events, tmp_path):
    video = damage(numbered_video(tmp_path / "match.mp4", 100), keyframe=2)
    result = command("clips", video, events, "-o", tmp_path / "clips")
    assert result.returncode == 1
    assert "left out 4 of its events" in result.stderr and "damaged" in result.stderr
    assert number_at(tmp_path / "clips/001_00m02s_play.mp4", 3) == 50


def test_a_reel_never_replaces_its_video(command, video, events):
    before = video.read_bytes()
    result = command("clips", video, events, "-o", video)
    assert (result.returncode, video.read_bytes()) == (2, before)
    assert "overwrite" in result.stderr


def test_export_takes_one_video_of_many(command, tmp_path):
    rows = [("a", 5, "play", 0.9), ("b", 7, "play", 0.9), ("b", 9, "play", 0.1)]
    write_events(Events.from_rows(rows), tmp_path / "e.csv")
    refused = command("export", "e.csv", "-o", "b.xml")
    assert refused.returncode == 2 and "--video-id from a, b" in refused.stderr
    options = ["--video-id", "b", "--min-score", 0.5, "--lead", 5, "--lag", 0]
    assert command("export", "e.csv", "-o", "b.xml", *options).returncode == 0
    assert "<start>2.000</start>" in (tmp_path / "b.xml").read_text()
    assert read_events(tmp_path / "b.xml").table["time"].tolist() == [7]


@pytest.mark.parametrize(
    ("video", "ids", "source", "found"),
    [
        ("x/match.mp4", ["match", "other"], "e.csv", "match"),
        ("may/match.mp4", ["june/match", "may/match"], "e.csv", "may/match"),
        ("game/2_720p.mkv", ["1", "2"], "e.json", "2"),
        ("match.mp4", ["timeline"], "timeline.xml", "timeline"),
    ],
)
def test_a_video_is_found_by_its_name_or_path(video, ids, source, found):
    assert id_of_video(Path(video), ids, Path(source)) == found


def test_another_video_s_events_and_a_mistyped_class_are_refused():
    with pytest.raises(FormatError, match=r"e\.csv: has no video match; choose with --video-id from other"):
        id_of_video(Path("match.mp4"), ["other"], Path("e.csv"))
    with pytest.raises(UsageError, match="no class 'paas'; it has play"):
        filtered(Labels(Events.from_rows([("match", 1, "play")])), Path("e.csv"), ["paas"], None)
