"""Making review pages, and reading what they show and export."""

import pandas as pd
from videos import number_of

from pitchspot.events import Events, Labels
from pitchspot.formats import read_labels
from pitchspot.match_clock import MatchClock
from pitchspot.review.chosen import Chosen
from pitchspot.review.overlays import Overlays
from pitchspot.review.page import write_page
from pitchspot.video import VideoReader

ROWS = [
    (2.0, "play", 0.9, 0.25, 0.75),
    (6.0, "challenge", 0.4, 0.5, 0.5),
    (10.0, "play", 0.8, None, None),
    (14.0, "throwin", 0.7, 0.9, 0.1),
    (18.0, "play", 0.2, 0.1, 0.2),
]
# Whether all of an element is in the window, and nothing covers or cuts off its middle or its ends.
IN_REACH = """(node, box = node.getBoundingClientRect()) => box.width > 0 && box.top >= 0 && box.left >= 0
    && box.bottom <= innerHeight + 1 && box.right <= innerWidth + 1
    && [box.left + 3, box.x + box.width / 2, box.right - 3].every(
        (x) => node.contains(document.elementFromPoint(x, box.y + box.height / 2)))"""
# The video's clock moves a tenth of a second each time the page is drawn, however busy the machine is.
STEADY_CLOCK = """(() => {
  let [time, paused] = [video.currentTime, true];
  const tell = (type) => video.dispatchEvent(new Event(type));
  Object.defineProperties(video, {
    currentTime: { get: () => time, set: (to) => (time = to) },
    paused: { get: () => paused },
    play: { value: async () => paused && ((paused = false), tell("play")) },
    pause: { value: () => paused || ((paused = true), tell("pause")) },
  });
  (function tick() {
    if (!paused && time >= window.stopAt) video.pause();
    if (!paused) time += 0.1;
    requestAnimationFrame(tick);
  })();
})()"""


def build(video, rows, folder, halves=(), **options):
    events = rows if isinstance(rows, Events) else Events.from_rows(("match", *row) for row in rows)
    reader = VideoReader(video, fps=None)
    clock = MatchClock(events, *halves, duration=reader.duration)
    write_page(Chosen(reader, Labels(events), events, clock), folder / "index.html", Overlays(**options))
    return folder


def settle(tab):
    """Wait for a replay to end and its frame to show. It is asked twice, as two seeks have a gap between."""
    still = "video.paused && !video.seeking && video.readyState >= 2"
    tab.wait(f"{still} && new Promise((done) => setTimeout(() => done({still}), 20))")


def steady_clock(tab):
    settle(tab)
    tab.js(STEADY_CLOCK)


def play_to(tab, time):
    """With a steady clock."""
    tab.js(f"window.stopAt = {time}")
    tab.press("Space")
    tab.wait(f"video.paused && video.currentTime >= {time} && delete window.stopAt")


def frame_on_show(tab):
    settle(tab)
    tab.drawn()
    return number_of(tab.screenshot("#video"))


def export(tab, folder):
    return tab.download(lambda: tab.press("Control+s"), folder / "labels.csv")


def exported(tab, folder, columns=("time", "event")):
    table = read_labels(export(tab, folder)).events.table[list(columns)]
    return [tuple(None if pd.isna(cell) else cell for cell in row) for row in table.itertuples(index=False)]


def labelled(tab, folder):
    """The starts and ends of the export's labelled time, in one list."""
    return read_labels(export(tab, folder)).intervals[["start", "end"]].to_numpy().ravel().tolist()


def texts(tab, selector):
    """From the list's rows, top to bottom."""
    return tab.js(
        f"""[...document.querySelectorAll(".row")].sort((a, b) => a.ariaPosInSet - b.ariaPosInSet)
            .map((row) => row.querySelector({selector!r}))
            .map((part) => part.ariaLabel ?? part.textContent)"""
    )


def verdicts(tab):
    """A letter a row: a, r, or u for undecided."""
    return "".join(status[0] for status in texts(tab, ".status"))


def selected(tab):
    return tab.text("[aria-selected=true] .when")


def in_reach(tab, selector):
    return tab.js(f"({IN_REACH})(document.querySelector({selector!r}))")
