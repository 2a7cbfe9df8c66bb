"""What can be checked of NVDEC without a GPU: the calls made, the fallback, the choice and its formats."""

from types import SimpleNamespace

import av
import numpy as np
import pytest
from videos import noise_video, number_of, numbered_video

from pitchspot.errors import VideoError
from pitchspot.video import Frame, VideoReader, choice, choose_decoder, nvdec
from pitchspot.video.source import Source

ABSENT_GPU = 99


class Driver:
    """Records the calls to CUDA, all of which succeed."""

    def __init__(self):
        self.calls = []

    def __getattr__(self, name):
        return lambda *arguments: (
            self.calls.append((name, *(a for a in arguments if isinstance(a, int)))) or 0
        )


@pytest.fixture
def driver(monkeypatch):
    fake = Driver()
    monkeypatch.setattr(nvdec, "_driver", lambda: fake)
    monkeypatch.setattr(nvdec, "_primary_context", nvdec._primary_context.__wrapped__)
    return fake


@pytest.fixture
def video(tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "_chosen", {})
    return numbered_video(tmp_path / "a.mp4", 8)


@pytest.mark.parametrize("keep", [False, True])
def test_ffmpeg_is_lent_the_chosen_gpus_own_context(driver, keep):
    with nvdec.Nvdec(1, keep).settings() as settings:
        assert driver.calls == [
            ("cuInit", 0),
            ("cuDeviceGet", 1),
            ("cuDevicePrimaryCtxSetFlags_v2", 4),
            ("cuDevicePrimaryCtxRetain",),
            ("cuCtxPushCurrent_v2",),
        ]
        assert settings.options == {"current_ctx": "1", "primary_ctx": "0"}
        assert (settings.is_hw_owned, settings.allow_software_fallback) == (keep, False)
    assert driver.calls[5:] == [("cuCtxPopCurrent_v2",)]


def test_a_device_that_ffmpeg_cannot_open_gives_way_to_software(driver, video):
    reader = VideoReader(video, hwaccel=True, gpu=ABSENT_GPU, on_gpu=True)
    frames = list(reader.frames())
    assert [number_of(frame.grey()) for frame in frames] == list(range(8))
    assert (reader.decoder, reader.lost, frames[0].device_luma()) == ("software", [], None)
    assert driver.calls[-2:] == [("cuCtxPushCurrent_v2",), ("cuCtxPopCurrent_v2",)]


def test_without_nvdec_the_choice_is_software_and_forcing_it_is_an_error(video, monkeypatch, caplog):
    caplog.set_level("INFO", "pitchspot")
    monkeypatch.setattr(nvdec, "_NVCUVID", "libabsent.so.1")
    assert choose_decoder(video, ABSENT_GPU) == choose_decoder(video, ABSENT_GPU, "software") == "software"
    assert "with software, and not NVDEC: libabsent.so.1 is missing; in Docker" in caplog.text
    with pytest.raises(VideoError, match=r"a\.mp4: NVDEC was asked for on GPU 99, but libabsent"):
        choose_decoder(video, ABSENT_GPU, "nvdec")


@pytest.mark.parametrize(
    ("seconds", "error", "wanted", "chosen"),
    [
        (0.3, 0, "auto", "nvdec"),
        (0.95, 0, "auto", "software"),
        (0.3, 9, "auto", "software"),
        (2, 0, "nvdec", "nvdec"),
    ],
)
def test_nvdec_must_give_the_same_pictures_for_less_processor_time(
    video, monkeypatch, seconds, error, wanted, chosen
):
    pictures = np.full((3, 4, 4), 50, np.uint8)
    trials = [choice.Trial("software", 1.0, pictures), choice.Trial("nvdec", seconds, pictures - error)]
    monkeypatch.setattr(choice, "run_trial", lambda reader: trials.pop())
    assert [choose_decoder(video, 0, wanted) for _ in range(2)] == [chosen] * 2


def as_nvdec_gives(frame, pixel_format, on_gpu):
    raw = frame.raw.reformat(format=pixel_format)
    if on_gpu:
        names = "planes", "width", "height", "color_range", "colorspace", "interlaced_frame", "reformat"
        names += "color_trc", "color_primaries"
        shown = {name: getattr(raw, name) for name in names}
        raw = SimpleNamespace(format=av.VideoFormat("cuda"), sw_format=raw.format, **shown)
    return Frame(0, 0.0, False, Source(raw), frame.header)


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("pixel_format", ["nv12", "p010le"])
def test_nvdecs_formats_are_read_in_place(tmp_path, monkeypatch, pixel_format, on_gpu):
    (plain,) = VideoReader(noise_video(tmp_path / "a.mp4", 1, size=(88, 64))).frames()
    frame = as_nvdec_gives(plain, pixel_format, on_gpu)
    monkeypatch.delattr("pitchspot.video.source._converter")
    np.testing.assert_allclose(frame.grey((48, 32)), plain.grey((48, 32)).astype(int), atol=2)
    np.testing.assert_allclose(frame.patch((8, 8, 70, 40)), plain.patch((8, 8, 70, 40)).astype(int), atol=4)
    if on_gpu:
        luma = frame.device_luma()
        plane = np.from_dlpack(type("Exported", (), {"__dlpack__": lambda *_, **__: luma.plane})())
        grey = np.clip((plane.astype(float) - luma.black) * 255 / (luma.white - luma.black), 0, 255)
        np.testing.assert_allclose(grey, plain.grey(), atol=2)
