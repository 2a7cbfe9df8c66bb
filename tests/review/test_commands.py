"""`clips` and `export`, and how all three commands choose their events."""

from pathlib import Path

import av
import pytest
from videos import damage, number_of, numbered_video

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events
from pitchspot.formats import read_events, write_events
from pitchspot.formats.selection import filtered, id_of_video
from pitchspot.video import VideoReader, probe


def number_at(path, time):
    return number_of(VideoReader(path).read([round(time * 25)])[0])


def test_clips_are_filtered_and_cut_at_the_chosen_lead(cli, video, events, tmp_path):
    options = ["--classes", "Play,throwin", "--min-score", 0.75, "--lead", "0.4s", "--lag", 1, "--lines", 48]
    result = cli("clips", video, events, "-o", tmp_path, *options)
    assert result.returncode == 0, result.stderr
    paths = sorted(tmp_path.iterdir())
    assert [path.name for path in paths] == ["001_00m02s_play.mp4", "002_00m10s_play.mp4"]
    assert result.stdout.splitlines() == [str(path) for path in paths]
    assert [number_at(path, 0.4) for path in paths] == [50, 250]
    info = probe(paths[0])
    assert (info.duration, info.height, info.has_audio) == (1.4, 48, True)


def test_names_stay_plain_in_clips_and_chapters(cli, video, tmp_path):
    names = ["../../up", "=a;b#\\c", '<b a="1">&', "前" * 300, "..."]
    write_events(Events.from_rows(("match", n + 1, name) for n, name in enumerate(names)), tmp_path / "e.csv")
    for output in ("out/clips", "out/reel.mp4"):
        assert (
            cli("clips", video, "e.csv", "-o", output, "--lead", 0, "--lag", 0.2, cwd=tmp_path).returncode
            == 0
        )
    written = sorted(path.name[11:] for path in (tmp_path / "out/clips").iterdir())
    assert written == ["a-b-c.mp4", "b-a-1.mp4", "event.mp4", "up.mp4", "前" * 40 + ".mp4"]

    with av.open(str(tmp_path / "out/reel.mp4")) as reel:
        chapters = [(float(c["start"] * c["time_base"]), c["metadata"]["title"]) for c in reel.chapters()]
    assert [title for _, title in chapters] == [f"0:0{n + 1} {name[:60]}" for n, name in enumerate(names)]
    assert [number_at(tmp_path / "out/reel.mp4", start) for start, _ in chapters] == [25, 50, 75, 100, 125]


def test_damage_and_events_past_the_end_are_reported_and_the_rest_is_written(cli, events, tmp_path):
    video = damage(numbered_video(tmp_path / "match.mp4", 100), keyframe=2)
    result = cli("clips", video, events, "-o", tmp_path / "clips")
    assert result.returncode == 1
    assert "left out 4 of its events" in result.stderr and "damaged" in result.stderr
    assert number_at(tmp_path / "clips/001_00m02s_play.mp4", 3) == 50


def test_a_reel_never_replaces_its_video(cli, video, events):
    before = video.read_bytes()
    result = cli("clips", video, events, "-o", video)
    assert (result.returncode, video.read_bytes()) == (2, before)
    assert "overwrite" in result.stderr


def test_export_takes_one_video_of_many(cli, tmp_path):
    rows = [("a", 5, "play", 0.9), ("b", 7, "play", 0.9), ("b", 9, "play", 0.1)]
    write_events(Events.from_rows(rows), tmp_path / "e.csv")
    refused = cli("export", "e.csv", "-o", "b.xml", cwd=tmp_path)
    assert refused.returncode == 2 and "--video-id from a, b" in refused.stderr
    options = ["--video-id", "b", "--min-score", 0.5, "--lead", 5, "--lag", 0]
    assert cli("export", "e.csv", "-o", "b.xml", *options, cwd=tmp_path).returncode == 0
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
        filtered(Events.from_rows([("match", 1, "play")]), Path("e.csv"), ["paas"], None)
