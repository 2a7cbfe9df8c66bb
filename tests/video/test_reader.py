import pickle
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from videos import damage, encode, keyframes, number_of, numbered, numbered_video

from pitchspot.video import VideoReader, probe

FRAMES = 72
KINDS = {
    "plain.mp4": {},
    "milliseconds.mkv": {},
    "no-index.mkv": {"container": {"live": "1"}},
    "fragments.mp4": {"container": {"movflags": "frag_keyframe+empty_moov"}},
    "late.mkv": {"container": {"output_ts_offset": "3600"}},
    "sound.mp4": {"audio": True},
    "transport.ts": {},
    "no-times.avi": {},
    "bare.h264": {},
    "flash.flv": {},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:b-adapt=0:bframes=4"}},
    "open-gop.avi": {"options": {"x264-params": "open-gop=1:b-adapt=0:bframes=4"}},
    "refresh.ts": {"options": {"intra-refresh": "1", "bf": "0"}},
    "program.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": "log-level=none:pools=none:b-adapt=0"}},
    "ten-bit.mkv": {"codec": "ffv1", "pix_fmt": "yuv420p10le"},
    "sideways.mp4": {"rotation": 90},
    "upside-down.mov": {"rotation": 180},
    "other-side.mp4": {"rotation": -90},
}


def numbers(pictures):
    return [number_of(picture) for picture in pictures]


@pytest.fixture(scope="module", params=KINDS)
def video(request, tmp_path_factory):
    path = numbered_video(tmp_path_factory.mktemp("video") / request.param, FRAMES, **KINDS[request.param])
    return path, np.array(list(VideoReader(path, threads=1)))


def test_every_frame_comes_upright_and_in_order(video):
    path, whole = video
    assert whole.shape == (FRAMES, 96, 160)
    assert numbers(whole) == list(range(FRAMES))
    assert probe(path).duration == pytest.approx(FRAMES / 25, abs=0.15)


def test_random_access_and_segments_equal_a_whole_read(video):
    path, whole = video
    rng = np.random.default_rng(0)
    for count, threads in [(1, 1), (1, 3), (2, 1), (3, 3), (5, 1), (20, 3)]:
        reader, indices = VideoReader(path, threads=threads), rng.integers(0, FRAMES, count)
        np.testing.assert_array_equal(reader.read(indices), whole[indices])
        assert reader.lost == []
    for first in (11, 24, 35, 59):
        segment = VideoReader(path, start=first / 25, end=(first + 9) / 25, threads=2)
        np.testing.assert_array_equal(list(segment), whole[first : first + 9])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return numbered_video(tmp_path_factory.mktemp("video") / "plain.mp4", FRAMES)


@given(st.lists(st.integers(-5, FRAMES + 5), max_size=6))
def test_any_indices_can_be_read_and_stop_at_the_ends(plain, indices):
    assert numbers(VideoReader(plain, threads=1).read(indices)) == np.clip(indices, 0, FRAMES - 1).tolist()


def test_a_start_past_the_end_gives_nothing(plain):
    assert list(VideoReader(plain, start=60)) == []


def test_a_reader_can_be_sent_to_another_process(plain):
    assert numbers(pickle.loads(pickle.dumps(VideoReader(plain))).read([30])) == [30]


def test_hardware_decoding_falls_back_to_software(plain):
    assert numbers(VideoReader(plain, hwaccel=True)) == list(range(FRAMES))


def test_frames_at_times_off_the_grid(plain):
    assert numbers(frame.grey() for frame in VideoReader(plain).frames_at([0.5, 0.5, 1.03])) == [12, 12, 26]


@pytest.mark.parametrize("fps", ["10", "24", "30000/1001", "50", "60000/1001"])
def test_the_grid_takes_the_nearest_frame(tmp_path, fps):
    rate = float(Fraction(fps))
    found = np.array(numbers(VideoReader(numbered_video(tmp_path / "a.mp4", 60, fps))))
    assert len(found) == pytest.approx(60 / rate * 25, abs=0.8)
    assert np.abs(found - np.minimum(np.arange(len(found)) / 25 * rate, 59)).max() <= 0.5 + 1e-9


def test_a_variable_rate_follows_timestamps(tmp_path):
    times = [index * 0.12 for index in range(10)] + [1.2 + index * 0.04 for index in range(20)]
    path = numbered_video(tmp_path / "a.mp4", 30, times=times)
    assert numbers(VideoReader(path).read([15, 30, 45])) == [5, 10, 25]
    assert [frame.time for frame in VideoReader(path, fps=None).frames()] == pytest.approx(times)


def copy_packets(source, target, change):
    """Write the packets that `change` makes of the source's, without decoding them."""
    with av.open(str(source)) as reading, av.open(str(target), "w") as writing:
        stream = writing.add_stream_from_template(reading.streams.video[0])
        for packet in change([packet for packet in reading.demux(video=0) if packet.size]):
            packet.stream = stream
            writing.mux(packet)
    return target


def test_fifty_minutes_at_29_97_do_not_drift(tmp_path):
    pictures = [np.full((16, 16), level, np.uint8) for level in (0, 255)]
    source = encode(tmp_path / "two.mp4", pictures, "30000/1001", gop=1)
    flash = 89_910  # shown at 2999.997 s

    def repeat(packets):
        black, white = map(bytes, packets)
        for index in range(flash + 30):
            packet = av.Packet(white if index == flash else black)
            packet.pts = packet.dts = index
            packet.time_base, packet.is_keyframe = Fraction(1001, 30000), True
            yield packet

    reader = VideoReader(copy_packets(source, tmp_path / "long.mp4", repeat), start=2999, threads=1)
    assert [frame.time for frame in reader.frames() if frame.grey().mean() > 128] == [3000.0]


def test_presentation_times_in_stored_order_are_put_right(plain, tmp_path):
    def in_stored_order(packets):
        for index, packet in enumerate(packets):
            packet.pts = packet.dts = max((index - 1) * packet.duration, index)
        return packets

    reader = VideoReader(copy_packets(plain, tmp_path / "a.mp4", in_stored_order))
    assert numbers(reader) == list(range(FRAMES))
    assert numbers(reader.read([50, 26])) == [50, 26]


def test_a_recording_that_begins_between_keyframes_starts_at_its_first_picture(tmp_path):
    data = numbered_video(tmp_path / "whole.ts", 48).read_bytes()
    (tmp_path / "cut.ts").write_bytes(data[keyframes(tmp_path / "whole.ts")[1][0] - 3 * 188 :])
    assert numbers(VideoReader(tmp_path / "cut.ts")) == list(range(12, 48))


def test_joined_streams_continue_the_clock_across_a_change_of_size(tmp_path):
    first = encode(tmp_path / "1.ts", [numbered(index) for index in range(30)])
    second = encode(tmp_path / "2.ts", [numbered(index, (240, 144)) for index in range(30, 60)])
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    reader = VideoReader(tmp_path / "joined.ts")
    assert numbers(reader) == list(range(60))
    assert numbers(reader.read([55])) == [55]


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("keyframe", [0, 2, 5])
def test_damage_loses_one_group_of_pictures_and_later_times_hold(tmp_path, threads, keyframe):
    reader = VideoReader(damage(numbered_video(tmp_path / "a.mp4", FRAMES), keyframe), threads=threads)
    kept = {frame.index: number_of(frame.grey()) for frame in reader.frames() if not frame.lost}
    assert kept == {index: index for index in range(FRAMES) if index // 12 != keyframe}
    assert reader.lost == [pytest.approx((keyframe * 0.48, keyframe * 0.48 + 0.48))]
    assert len(list(reader)) == FRAMES


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_cut_short_reports_its_missing_end(tmp_path, name, threads):
    path = numbered_video(
        tmp_path / name, FRAMES, container={"movflags": "faststart"} if "mp4" in name else {}
    )
    offset, size = keyframes(path)[4]
    path.write_bytes(path.read_bytes()[: offset + size // 2])
    reader = VideoReader(path, threads=threads)
    assert numbers(frame.grey() for frame in reader.frames() if not frame.lost) == list(range(48))
    assert reader.lost == [pytest.approx((1.92, 2.88), abs=0.1)]


def busy_video(path, times=None, **options):
    """Numbered, and with as many bytes to a picture as real video has."""
    noise = np.random.default_rng(0).integers(0, 256, (200, 32, 160), np.uint8)
    pictures = [np.vstack([numbered(n), noise[n]]) for n in range(len(times or noise))]
    return encode(path, pictures, times=times, **options)


@pytest.mark.parametrize("audio", [False, True])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_paused_recording_holds_its_picture_and_is_not_damaged(tmp_path, name, audio):
    times = [index / 25 + 2 * (index >= 20) for index in range(48)]
    reader = VideoReader(busy_video(tmp_path / name, times, audio=audio))
    assert numbers(reader) == [*range(20), *[19] * 50, *range(20, 48)]
    assert numbers(next(reader.frames([60], neighbours=True)).stack[n].grey() for n in range(3)) == [19] * 3
    assert (reader.lost, any(frame.lost for frame in reader.frames())) == ([], False)


@pytest.mark.parametrize(
    ("name", "removed"),
    [("a.mkv", False), ("a.mkv", True), ("a.ts", False), ("a.ts", True), ("a.flv", True), ("a.avi", False)],
)
def test_a_dropout_is_lost_and_later_times_hold(tmp_path, name, removed):
    path = busy_video(tmp_path / name, codec="mpeg4" if "avi" in name else "libx264")
    data = path.read_bytes()
    first = len(data) // 3 // 188 * 188
    stop = (
        first + (len(data) // 4 // 3008 * 16 + 5) * 188
    )  # a transport stream counts its packets in sixteens
    path.write_bytes(data[:first] + bytes(0 if removed else stop - first) + data[stop:])
    reader = VideoReader(path)
    assert numbers(reader.read([10, 140, 199])) == [10, 140, 199]
    assert [frame.lost for frame in reader.frames([40, 90, 140])] == [False, True, False]
    assert any(start < 2.9 and end > 4.4 for start, end in reader.lost)


@pytest.mark.parametrize("indexed", [True, False])
def test_one_picture_missing_from_an_avi_file_is_reported(tmp_path, indexed):
    path = busy_video(tmp_path / "a.avi", codec="mpeg4", gop=1)
    data, (offset, size) = path.read_bytes(), keyframes(path)[50]
    path.write_bytes(data[: offset - 8] + bytes((size + 8) * indexed) + data[offset + size :])
    reader = VideoReader(path)
    assert reader.lost == [pytest.approx((2, 2.04) if indexed else (7.96, 8))]
    assert numbers(reader.read([60])) == [60 if indexed else 61]


def test_a_draft_is_close_to_the_exact_pictures_and_the_same_wherever_it_starts(tmp_path):
    texture = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 30), np.uint8), (240, 96))
    options = {"preset": "veryfast", "crf": "30"}
    path = encode(tmp_path / "a.mp4", [texture[:, n : n + 160] for n in range(40)], options=options)
    exact, draft = (np.array(list(VideoReader(path, draft=draft)), int) for draft in (False, True))
    assert 0 < np.abs(exact - draft).mean() < 3
    for threads in (1, 3):
        np.testing.assert_array_equal(
            VideoReader(path, draft=True, threads=threads).read([17, 30]), draft[[17, 30]]
        )
