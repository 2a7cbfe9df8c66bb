import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import av
import numpy as np
import pytest
from videos import encode, numbered_video

from pitchspot.errors import VideoError
from pitchspot.video import VideoReader, find_videos, prefetch, probe
from pitchspot.video.threads import shared_cache


def test_what_is_no_video_is_refused_by_name_and_cause(tmp_path):
    data = numbered_video(tmp_path / "real.mp4", 5).read_bytes()
    numbered_video(tmp_path / "real.ts", 5)
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n"
    cases = {
        "empty.mp4": (b"", "is empty"),
        "notes.txt": (b"Some notes.\n" * 200, "not a video"),
        "list.m3u8": (playlist, "not a video"),
        "concat.mp4": (b"ffconcat version 1.0\nfile real.mp4\n", "not a video"),
        "unfinished.mp4": (data[: data.rindex(b"moov") - 4], "index is missing"),
        "missing.mp4": (None, "no such file"),
    }
    for name, (content, cause) in cases.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
        with pytest.raises(VideoError, match=f"{name}: .*{cause}"):
            probe(tmp_path / name)


def test_sound_alone_is_refused(tmp_path):
    with av.open(str(tmp_path / "sound.mp4"), "w") as output:
        stream = output.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), format="fltp", layout="mono")
        silence.sample_rate = 8000
        output.mux([*stream.encode(silence), *stream.encode()])
    with pytest.raises(VideoError, match="has no video stream"):
        probe(tmp_path / "sound.mp4")


def test_a_url_is_not_opened_even_if_it_names_a_local_file(tmp_path):
    with pytest.raises(VideoError, match="only local files"):
        probe(numbered_video(tmp_path / "a.mp4", 2).as_uri())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no colon in a name")
def test_a_colon_in_a_name_is_no_protocol(tmp_path, monkeypatch):
    numbered_video(tmp_path / "half:1.mp4", 2)
    monkeypatch.chdir(tmp_path)
    assert len(list(VideoReader("half:1.mp4"))) == 2


def test_a_picture_past_the_limit_is_refused(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W12000 H8000 F25:1 C420\nFRAME\n")
    with pytest.raises(VideoError, match="8192x4608"):
        probe(tmp_path / "huge.y4m")


def test_a_length_past_the_limit_is_refused(tmp_path):
    path = encode(tmp_path / "a.mkv", [np.zeros((16, 16), np.uint8)] * 2, times=[0, 13 * 3600])
    with pytest.raises(VideoError, match="limit of 12 hours"):
        probe(path)


def test_a_changed_file_is_read_afresh(tmp_path):
    assert [len(VideoReader(numbered_video(tmp_path / "a.mp4", frames))) for frames in (3, 9)] == [3, 9]


def test_video_ids(tmp_path):
    for name in ("a/1. Köln.MP4", "b.ts", "._b.ts", ".cache/c.mp4", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(find_videos([tmp_path, tmp_path / "b.ts"])) == ["a/1. Köln", "b"]
    assert list(find_videos([tmp_path / "a/1. Köln.MP4", tmp_path / "gone.mp4"])) == ["1. Köln", "gone"]
    (tmp_path / "b.mkv").touch()
    with pytest.raises(VideoError, match=r"b\.mkv and .*b\.ts have the same video_id"):
        find_videos(tmp_path)


def test_importing_the_package_does_not_import_pyav():
    code = "import sys, pitchspot.video; sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_prefetch_keeps_order_and_raises_an_error_in_its_turn():
    items = prefetch((1 / number for number in (1, 2, 0)), depth=1)
    assert [next(items), next(items)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_prefetch_is_bounded_and_stops_on_ctrl_c():
    made, before = count(), set(threading.enumerate())
    items = prefetch(made, depth=3)
    next(items)
    with pytest.raises(KeyboardInterrupt):
        items.throw(KeyboardInterrupt)
    assert set(threading.enumerate()) <= before
    assert next(made) <= 5


def test_threads_that_want_one_result_share_the_work():
    calls, everyone = [], threading.Barrier(4)

    @shared_cache(2)
    def slow(key):
        calls.append(key)
        time.sleep(0.02)  # lets the others arrive; the result does not depend on it
        return object()

    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: (everyone.wait(), slow("a"))[1], range(4)))
    assert (calls, len(results)) == (["a"], 1)
