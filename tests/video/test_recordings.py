import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from videos import damage, encode, keyframes, number_of, numbered, numbered_video

from pitchspot.errors import UsageError, VideoError
from pitchspot.formats import read_events
from pitchspot.formats.shipped import shipped_file
from pitchspot.video import Recording, VideoReader, find_recordings, find_videos, probe


def chapter(path, numbers, size=(160, 96), **options):
    return encode(path, [numbered(number, size) for number in numbers], **options)


def numbers(pictures):
    return [number_of(picture) for picture in pictures]


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chapters")
    first = chapter(folder / "1.mp4", range(31), audio=True)
    return Recording(
        (first, chapter(folder / "2.mkv", [31]), chapter(folder / "3.ts", range(32, 60), (240, 144)))
    )


def test_chapters_run_on_one_clock_at_the_first_ones_size(three):
    reader = VideoReader(three)
    assert numbers(reader) == list(range(60))
    assert {frame.grey().shape for frame in reader.frames()} == {(96, 160)}
    assert (reader.duration, reader.lost) == (pytest.approx(2.4), [])
    assert probe(three).duration == pytest.approx(2.4, abs=0.01)
    assert [one.start for one in reader.chapters] == pytest.approx([0, 1.24, 1.28])
    assert VideoReader(three, fps=None).times == pytest.approx(np.arange(60) / 25)


@given(st.lists(st.integers(0, 59), max_size=5))
def test_any_frames_of_a_recording_can_be_read(three, indices):
    assert numbers(VideoReader(three, threads=1).read(indices)) == indices


def test_a_stack_reaches_across_a_join(three):
    stacks = [
        numbers(one.grey() for one in frame.stack) for frame in VideoReader(three).frames([30, 31], True)
    ]
    assert stacks == [[29, 30, 31], [30, 31, 32]]


def test_chapters_off_the_grid_read_as_the_whole_file_does(tmp_path):
    parts = [range(0, 17), range(17, 40), range(40, 61)]
    files = [chapter(tmp_path / f"{n}.mp4", part, fps="30000/1001") for n, part in enumerate(parts)]
    whole = chapter(tmp_path / "whole.mp4", range(61), fps="30000/1001")
    assert numbers(VideoReader(Recording(files))) == numbers(VideoReader(whole))


@pytest.mark.parametrize(("begins", "lost"), [(24, []), (30, []), (80, [(1.2, 3.2)])])
def test_a_clock_that_runs_on_shows_an_overlap_once_and_a_gap_as_lost(tmp_path, begins, lost):
    parts = range(30), range(begins, 100)
    files = [chapter(tmp_path / f"{p[0]}.mkv", p, times=[60 + n / 25 for n in p]) for p in parts]
    reader = VideoReader(Recording(files))
    read = [(frame.index, number_of(frame.grey())) for frame in reader.frames() if not frame.lost]
    assert read == [(n, n) for n in sorted({*parts[0], *parts[1]})]
    assert reader.lost == lost


@pytest.mark.parametrize("name", ["whole.ts", "whole.vob"])
def test_a_stream_that_was_cut_at_any_byte_loses_nothing_at_the_joins(tmp_path, name):
    options = {"codec": "mpeg2video", "options": {"bf": "2", "g": "12", "b": "2M"}} if "vob" in name else {}
    noise = np.random.default_rng(0).integers(0, 256, (150, 16, 160), np.uint8)
    whole = encode(tmp_path / name, [np.vstack([numbered(n), noise[n]]) for n in range(150)], **options)
    data, block = whole.read_bytes(), 2048 if "vob" in name else 188
    third = len(data) // 3 // block * block
    files = [tmp_path / f"{n}{whole.suffix}" for n in range(3)]
    for file, part in zip(files, (data[:third], data[third : 2 * third], data[2 * third :]), strict=True):
        file.write_bytes(part)
    reader, expected = VideoReader(Recording(files)), np.array(list(VideoReader(whole)))
    np.testing.assert_array_equal(list(reader), expected)
    np.testing.assert_array_equal(reader.read([101, 52]), expected[[101, 52]])
    assert reader.lost == []


def test_damage_in_one_chapter_leaves_later_times_true(tmp_path):
    cut = chapter(tmp_path / "1.mp4", range(36), container={"movflags": "faststart"})
    cut.write_bytes(cut.read_bytes()[: keyframes(cut)[2][0]])
    reader = VideoReader(Recording((cut, damage(chapter(tmp_path / "2.mp4", range(36, 72))))))
    kept = {frame.index: number_of(frame.grey()) for frame in reader.frames() if not frame.lost}
    assert kept == {n: n for n in range(72) if n // 12 not in (2, 4)}
    assert reader.lost == [pytest.approx((0.96, 1.44)), pytest.approx((1.92, 2.4))]


def test_pictures_of_another_shape_are_not_joined(tmp_path):
    files = chapter(tmp_path / "1.mp4", [0]), chapter(tmp_path / "2.mp4", [1], (96, 160))
    with pytest.raises(VideoError, match=r"2\.mp4: .*96x160.*not chapters"):
        probe(Recording(files))


@pytest.mark.parametrize("tag", [0, 90])
@pytest.mark.parametrize("rotate", [90, 180, 270, -90])
def test_rotate_turns_the_displayed_picture_clockwise(tmp_path, rotate, tag):
    path = numbered_video(tmp_path / "a.mp4", 6, rotation=tag)
    expected = np.rot90(VideoReader(path).read([5])[0], -rotate // 90)
    turned = Recording((path,), rotate)
    np.testing.assert_array_equal(VideoReader(turned).read([5])[0], expected)
    assert (probe(turned).height, probe(turned).width) == expected.shape
    assert turned.stamp != Recording((path,)).stamp


def test_only_quarter_turns_are_taken(tmp_path):
    with pytest.raises(UsageError, match="not by 45"):
        find_recordings(tmp_path, rotate=45)


@pytest.mark.parametrize(
    "names",
    [
        ["GH010042.MP4", "GH020042.MP4", "GH100042.MP4", "GH010043.MP4", "GX010044.MP4"],
        ["GOPR0042.MP4", "GP010042.MP4", "GP020042.MP4", "GOPR0043.MP4"],
        ["DJI_0009.MP4", "DJI_0009_001.MP4", "DJI_0009_002.MP4", "DJI_0010.MP4"],
        ["DJI_20240504145959_0999_D.MP4", "DJI_20240504151700_0001_D.MP4"],
        ["part1.mp4", "Part 2.mp4", "part10.mp4"],
        ["match.mp4", "match (2).mp4", "match (10).mp4"],
        ["100GOPRO/GH019999.MP4", "101GOPRO/GH010001.MP4"],
        ["card2/00000.MTS", "card2/00001.MTS", "card10/00000.MTS"],
    ],
)
def test_numbered_chapters_in_a_folder_or_from_a_shell_are_joined_in_recording_order(tmp_path, names):
    files = [tmp_path / name for name in names]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    assert find_recordings(sorted(files, key=str), join=True) == {files[0].stem: Recording(files)}
    assert find_recordings([*files, files[0]], join=True) == {files[0].stem: Recording(files)}
    assert list(find_recordings(tmp_path, join=True).values()) == [Recording(files)]


def dated(path, **tags):
    plain = chapter(path.with_name(".plain.mp4"), [0])
    with (
        av.open(str(plain)) as reading,
        av.open(str(path), "w", options={"movflags": "use_metadata_tags"}) as out,
    ):
        out.metadata.update(tags)
        stream = out.add_stream_from_template(reading.streams.video[0])
        packet = next(reading.demux())
        packet.stream = stream
        out.mux(packet)
    return path


@pytest.mark.parametrize(
    "names",
    [
        ["IMG_9999.MOV", "IMG_0001.MOV"],
        ["match 12.40.00 PM.mp4", "match 1.05.00 PM.mp4"],
        ["kickoff.mp4", "after the break.mp4", "dusk.mp4"],
    ],
)
def test_files_keep_the_order_given_and_a_folder_goes_by_recording_time(tmp_path, caplog, names):
    files = [dated(tmp_path / name, creation_time=f"2024-05-04T1{n}:00:00Z") for n, name in enumerate(names)]
    for paths in (files, tmp_path):
        assert find_recordings(paths, join=True) == {files[0].stem: Recording(files)}
    assert "another order" not in caplog.text
    assert find_recordings(files[::-1], join=True) == {files[-1].stem: Recording(files[::-1])}
    assert f"recorded in another order: {', '.join(names)}" in caplog.text


def test_names_decide_between_equal_times_and_apples_tag_outlives_an_export(tmp_path):
    def exported(name, recorded, saved):
        tags = {"com.apple.quicktime.creationdate": f"2024-05-04T{recorded}"}
        return dated(tmp_path / name, creation_time=f"2024-06-0{saved}T00:00:00Z", **tags)

    files = [
        exported("c.mov", "15:00:00+0200", 3),
        exported("b2.mov", "14:00:00+0000", 2),
        exported("b10.mov", "14:00:00+0000", 1),
    ]
    assert find_recordings(tmp_path, join=True) == {"c": Recording(files)}


def test_what_pitchspot_made_of_a_recording_is_never_taken_for_more_of_it(tmp_path, cli):
    files = [chapter(tmp_path / f"GH0{n + 1}0042.MP4", range(10 * n, 10 * n + 10)) for n in range(2)]
    (events := tmp_path / "events.csv").write_text("time,event\n0.4,play\n")
    for command, output in (("review", "page"), ("clips", "best bits.mp4"), ("clips", "parts")):
        done = cli(command, tmp_path, events, "--join", "-o", tmp_path / output)
        assert done.returncode == 0, done.stderr
    chapter(tmp_path / "old-review" / "video-20a37af1.mp4", [0])  # as written before files were marked
    assert len(list(tmp_path.rglob("*.mp4"))) == 4
    for paths in (tmp_path, [*files, tmp_path / "best bits.mp4"]):
        assert find_recordings(paths, join=True) == {"GH010042": Recording(files)}
    assert list(find_videos(tmp_path).values()) == files
    assert len(find_videos([tmp_path / "parts", tmp_path / "best bits.mp4"])) == 2


def test_a_folder_gives_each_soccernet_half_once(tmp_path, caplog):
    for name, size in {"1_224p": 1, "1_720p": 5, "2_224p": 1, "720p": 3, "224p": 1, "3_224p": 1}.items():
        (tmp_path / f"{name}.mkv").write_bytes(b"x" * size)
    assert list(find_recordings(tmp_path)) == ["1_720p", "2_224p", "3_224p", "720p"]
    assert len(caplog.messages) == 2
    assert list(find_recordings(sorted(tmp_path.glob("1_*")))) == ["1_224p", "1_720p"]


def test_each_skipped_file_that_looks_like_video_gets_a_line(tmp_path, caplog):
    mp4, ts = (chapter(tmp_path / name, range(9)).read_bytes() for name in ("a.mp4", "b.ts"))
    looks = {"GL010042.LRV": mp4, "c.insv": b"", "d.mp4.part": b"", "e.bin": mp4, "f": ts}
    for name, content in (looks | {"notes.doc": b"Goals\n" * 300, "photo.heic": mp4, "._a.mp4": mp4}).items():
        (tmp_path / name).write_bytes(content)
    assert list(find_videos(tmp_path)) == ["a", "b"]
    assert [line.partition(": skipped; ")[0] for line in caplog.messages] == sorted(
        str(tmp_path / n) for n in looks
    )


def write_dav(path, frames, first_ms):
    """Dahua's format at 25 fps, from 15:00:00 plus `first_ms`: a head, a packet and a tail a picture."""
    bare = chapter(path.with_suffix(".h264"), range(frames), options={"bf": "0"})
    with av.open(str(bare)) as container, open(path, "wb") as file:
        for number, packet in enumerate(one for one in container.demux() if one.size):
            ms = first_ms + 40 * number
            date = 24 << 26 | 5 << 22 | 4 << 17 | 15 << 12 | ms // 1000
            kind, length = 0xFD if packet.is_keyframe else 0xFC, packet.size + 40
            file.write(struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, date, ms, 8))
            file.write(
                bytes([0x80, 0, 20, 12, 0x81, 0, 8, 25])
                + bytes(packet)
                + struct.pack("<4sI", b"dhav", length)
            )
    bare.unlink()
    return path


@pytest.mark.parametrize("first_ms", [0, 610])
def test_a_security_cameras_file_is_found_and_read(tmp_path, first_ms):
    write_dav(tmp_path / "camera.dav", 90, first_ms)
    reader = VideoReader(find_recordings(tmp_path)["camera"])
    assert numbers(reader) == list(range(90))
    assert numbers(reader.read([77, 30])) == [77, 30]
    assert reader.lost == []


def test_a_real_dav_file_is_read(shared):
    reader = VideoReader(shared / "inputs" / "camera.dav")
    assert len(list(reader)) >= 25
    assert reader.lost == []


def test_a_pass_at_the_join_of_two_upside_down_chapters_is_found_once_at_its_time(shared, cli, tmp_path):
    kick_s, join = 2.84, 71  # the second chapter begins with the frame of the kick
    clip = VideoReader(shared / "footage/videos/tv_chelsea_city.mp4", (640, 360), end=4.4)
    pictures = [np.rot90(picture, 2) for picture in clip]
    files = (
        encode(tmp_path / "GH010007.MP4", pictures[:join]),
        encode(tmp_path / "GH020007.MP4", pictures[join:]),
    )
    options = "--join", "--rotate", 180, "--device", "cpu", "--weights", shipped_file("b0")
    result = cli("predict", *files, *options, "-o", tmp_path / "events.csv")
    assert result.returncode == 0, result.stderr
    events = read_events(tmp_path / "events.csv").table
    near = events[(events["time"] - kick_s).abs() < 0.8]
    assert list(zip(near["video_id"], near["event"], strict=True)) == [("GH010007", "play")]
    assert near["time"].item() == pytest.approx(kick_s, abs=0.15)
