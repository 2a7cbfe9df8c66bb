from fractions import Fraction

import av
import numpy as np
import pytest
from videos import number_of, numbered, numbered_video

from pitchspot.video import Recording, VideoReader, probe
from pitchspot.video.clips import cut_around, frame_rate, rewrap, write_cuts

LEAD_S, LAG_S = 1.0, 0.6
VARIABLE = [*np.arange(0, 2, 0.08), *np.arange(2, 4, 0.04)]


def clip(source, times, path):
    reader = VideoReader(source, fps=None)
    cuts = [cut_around(time, LEAD_S, LAG_S, frame_rate(reader)) for time in times]
    write_cuts(reader, cuts, path)
    return path


def numbers(path):
    """The timestamps and numbers of a file's frames, read without pitchspot."""
    with av.open(str(path)) as container:
        return [
            (frame.time, number_of(frame.to_ndarray(format="gray"))) for frame in container.decode(video=0)
        ]


def beeping(path, beep_s, seconds=6, clock_s=0.0, sound_early_s=0.0, codec="aac", rate=44100):
    """A numbered video with one beep, `beep_s` after its first picture."""
    with av.open(str(path), "w") as output:
        video = output.add_stream(
            "libx264", 25, width=160, height=96, options={"preset": "ultrafast", "g": "12"}
        )
        audio = output.add_stream(codec, rate, layout="mono")
        times = np.arange(round((seconds + sound_early_s) * rate)) / rate - sound_early_s
        wave = np.where((times >= beep_s) & (times < beep_s + 0.1), np.sin(times * 6000), 0).astype(
            np.float32
        )
        sound = av.AudioFrame.from_ndarray(wave[None] / 2, format="fltp", layout="mono")
        sound.sample_rate, sound.time_base = rate, Fraction(1, rate)
        sound.pts = round((clock_s - sound_early_s) * rate)
        encoded = [*audio.encode(sound), *audio.encode()]
        for index in range(seconds * 25):
            frame = av.VideoFrame.from_ndarray(np.dstack([numbered(index)] * 3), format="rgb24")
            frame.time_base, frame.pts = Fraction(1, 25), round(clock_s * 25) + index
            encoded += video.encode(frame)
        output.mux(sorted([*encoded, *video.encode()], key=lambda packet: packet.dts * packet.time_base))
    return path


def beeps(path):
    with av.open(str(path)) as container:
        loud = [
            frame.time + np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.1) / frame.sample_rate
            for frame in container.decode(audio=0)
        ]
    times = np.concatenate(loud)
    return times[np.diff(times, prepend=-1) > 0.2].tolist()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", {}),
        ("ntsc.mkv", {"fps": "30000/1001"}),
        ("variable.mp4", {"times": VARIABLE}),
        ("rotated.mp4", {"rotation": 90}),
        ("late.ts", {"times": 100 + np.arange(75) / 25}),
        ("odd.mp4", {"size": (161, 97), "pix_fmt": "yuv444p"}),
    ],
)
def test_the_event_is_at_its_lead_at_the_start_middle_and_end(tmp_path, name, options):
    source = numbered_video(tmp_path / name, 75, **options)
    times = np.array(options.get("times", np.arange(75) / float(Fraction(options.get("fps", 25)))))
    for index in (0, 3, 20, 40, 74):
        path = clip(source, [times[index] - times[0]], tmp_path / "clip.mp4")
        frames = numbers(path)
        assert min(frames, key=lambda frame: abs(frame[0] - LEAD_S))[1] == index
        assert probe(path).duration == pytest.approx(LEAD_S + LAG_S, abs=0.03)
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 160, 96)


def test_a_variable_rate_loses_no_picture(tmp_path):
    source = numbered_video(tmp_path / "variable.mp4", 75, times=VARIABLE)
    shown = {number for _, number in numbers(clip(source, [2.0], tmp_path / "clip.mp4"))}
    assert shown == set(range(min(shown), 40))


@pytest.mark.parametrize("beep_s", [0.2, 4.0, 5.8])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", {}),
        ("early.mkv", {"clock_s": 60, "sound_early_s": 1, "codec": "ac3"}),
        ("late.ts", {"clock_s": 60, "codec": "mp2", "rate": 48000}),
    ],
)
def test_the_sound_stays_with_the_picture(tmp_path, name, options, beep_s):
    source = beeping(tmp_path / name, beep_s, **options)
    reel = clip(source, [beep_s, beep_s], tmp_path / "reel.mp4")
    assert beeps(reel) == pytest.approx([LEAD_S, 2 * LEAD_S + LAG_S], abs=0.02)


def test_joined_recordings_keep_one_clock_for_picture_and_sound(tmp_path):
    part = beeping(tmp_path / "part.ts", 4.0, clock_s=10).read_bytes()
    (source := tmp_path / "joined.ts").write_bytes(part + part)
    rewrap(VideoReader(source, fps=None), tmp_path / "copy.mp4")
    times, shown = zip(*numbers(tmp_path / "copy.mp4"), strict=True)
    assert shown == (*range(150), *range(150))
    assert times == pytest.approx(np.arange(300) / 25)
    assert beeps(tmp_path / "copy.mp4") == pytest.approx([4, 10], abs=0.03)
    assert beeps(clip(source, [10.0], tmp_path / "clip.mp4")) == pytest.approx([LEAD_S], abs=0.03)


def test_chapters_keep_their_sound_in_a_clip_and_in_a_copy_that_is_not_encoded_again(tmp_path):
    parts = beeping(tmp_path / "a.mp4", 1.6, seconds=2), numbered_video(tmp_path / "mute.mp4", 25)
    recording = Recording((parts[0], beeping(tmp_path / "b.mp4", 0.2, seconds=2)))
    assert beeps(clip(recording, [2.0], tmp_path / "clip.mp4")) == pytest.approx([0.6, 1.2], abs=0.02)
    assert beeps(clip(Recording(parts[::-1]), [2.6], tmp_path / "clip.mp4")) == pytest.approx([1], abs=0.02)
    rewrap(VideoReader(recording, fps=None), tmp_path / "copy.mp4")
    assert [number for _, number in numbers(tmp_path / "copy.mp4")] == [*range(50), *range(50)]
    assert beeps(tmp_path / "copy.mp4") == pytest.approx([1.6, 2.2], abs=0.02)
