"""Time the report and the review page, on a 90-minute 720p video with 2,000 events and score curves."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from playwright.sync_api import sync_playwright

from pitchspot.events import Events
from pitchspot.formats import write_events
from pitchspot.scores import Scores
from pitchspot.video import write_video

SECONDS, EVENTS, CLASSES = 5400, 2000, ("challenge", "play", "shot", "throwin")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SCROLL = """async () => {
  const gaps = [];
  for (let last = await new Promise(requestAnimationFrame); gaps.length < 300; ) {
    list.scrollTop += 60;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""
VERDICT = """async () => {
  await new Promise((resolve) => setTimeout(resolve, 200));
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""


def make_match(folder: Path) -> None:
    """The video repeats one encoded second, which is quick to write and just as long to index."""
    write_video(folder / "second.mp4", (np.full((720, 1280), 9 * shade, np.uint8) for shade in range(25)))
    with av.open(str(folder / "second.mp4")) as second, av.open(str(folder / "match.mp4"), "w") as match:
        stream = match.add_stream_from_template(second.streams.video[0])
        originals = [packet for packet in second.demux() if packet.size]
        for repeat in range(SECONDS):
            for original in originals:
                packet, shift = av.Packet(bytes(original)), int(repeat / original.time_base)
                packet.pts, packet.dts = original.pts + shift, original.dts + shift
                packet.time_base, packet.is_keyframe = original.time_base, original.is_keyframe
                packet.stream = stream
                match.mux(packet)
    random = np.random.default_rng(0)
    rows = [
        ("match", random.uniform(0, SECONDS), name, *random.random(3), random.choice(["red", "white"]))
        for name in random.choice(CLASSES, EVENTS, p=[0.1, 0.83, 0.03, 0.04])
    ]
    write_events(Events.from_rows(rows), folder / "events.csv")
    Scores("match", CLASSES, 25, random.random((SECONDS * 25, len(CLASSES))) ** 8).save_in(folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        make_match(folder)
        for command, *options in (("report",), ("review", "--scores", ".")):
            arguments = [sys.executable, "-m", "pitchspot", command, "match.mp4", "events.csv", *options]
            start = time.perf_counter()
            subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
            print(f"pitchspot {command}: {time.perf_counter() - start:.1f} s")

        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
        for attempt in ("in a new browser", "again", "again"):
            page.goto((folder / "match-review" / "index.html").as_uri())
            ready = page.wait_for_function("video.readyState >= 2 && !video.seeking && performance.now()")
            print(f"opened to the first picture, {attempt}: {ready.json_value() / 1000:.2f} s")
        gaps = page.evaluate(SCROLL)
        print(f"scrolling: {1000 / statistics.mean(gaps):.0f} frames a second, longest {max(gaps):.0f} ms")
        verdict_ms = statistics.median(page.evaluate(VERDICT) for _ in range(11))
        print(f"a verdict, until it is drawn: {verdict_ms:.0f} ms")


if __name__ == "__main__":
    main()
