"""Whole simulated matches on video, with their labels, in the DFL's layout or SoccerNet's."""

from pathlib import Path

import numpy as np

from pitchspot.events import Events, Labels
from pitchspot.formats import soccernet
from pitchspot.formats.games import half_id
from pitchspot.simulation.amateur import at_amateur_ground, watch_from_the_line
from pitchspot.simulation.broadcast import Programme, write_broadcast
from pitchspot.simulation.camera import draw_camera
from pitchspot.simulation.look import draw_look
from pitchspot.simulation.match import Contact
from pitchspot.simulation.reenactment import held_out_from, reenact
from pitchspot.simulation.render import Film, Size
from pitchspot.simulation.script import simulate_match
from pitchspot.spans import subtract_spans
from pitchspot.video import prefetch, write_video

NEXT_DOOR_SEED = 2**62  # added to a match's seed, for the game on the next pitch
UNSEEN_MARGIN_S = 0.8  # around an event outside the picture, this much time is left unlabelled
BALL_CLASS_OF_KIND = {
    "pass": "PASS",
    "high pass": "HIGH PASS",
    "cross": "CROSS",
    "header": "HEADER",
    "free kick": "FREE KICK",
    "corner": "CROSS",
    "goal kick": "HIGH PASS",
    "punt": "HIGH PASS",
    "kick-off": "PASS",
    "keeper throw": "PASS",
    "interception": "DRIVE",
    "block": "BALL PLAYER BLOCK",
    "goal": "GOAL",
    "throw-in": "THROW IN",
    "tackle": "PLAYER SUCCESSFUL TACKLE",
    "reception": "DRIVE",
    "shot": "SHOT",
    "out": "OUT",
}


def film_match(
    seed: int,
    seconds: float,
    size: Size,
    view: str = "broadcast",
    look: str = "usual",
    tracking: Path | None = None,
) -> Film:
    """The match, the look and the camera that `seed` stands for. With `tracking`, its held-out minutes."""
    rng = np.random.default_rng(seed)
    dress, camera = draw_look(rng, look), draw_camera(rng, view)
    match = (
        reenact(tracking, rng, held_out_from(tracking), seconds)
        if tracking
        else simulate_match(seed, seconds)
    )
    if look == "amateur":
        others = watch_from_the_line(seed, seconds), simulate_match(seed + NEXT_DOOR_SEED, seconds)
        dress = at_amateur_ground(dress, rng, camera.position, *others)
    return Film(match, dress, camera, size, size[0] / size[1])


def write_match(path: Path, film: Film, fps: float = 25) -> Labels:
    """Write the video, and return its DFL labels with each event's place in the picture."""
    write_video(path, prefetch(Programme([], film.match.seconds, fps, 0).render(film)), fps, crf=20)
    return dfl_labels(path.stem, film, fps)


def dfl_labels(video_id: str, film: Film, fps: float = 25) -> Labels:
    last = (round(film.match.seconds * fps) - 1) / fps
    events = [
        (contact.time, contact.event, (film.locate(contact.time, contact.point) + 0.5) / film.size)
        for contact in film.match.contacts
        if contact.event and contact.time <= last
    ]
    unseen = [time for time, _, place in events if not ((place > 0) & (place < 1)).all()]
    gaps = [(time - UNSEEN_MARGIN_S, time + UNSEEN_MARGIN_S) for time in unseen]
    spans = subtract_spans([(0, last)], [*gaps, *film.match.doubts])
    rows = [
        (video_id, time, event, 1.0, *place)
        for time, event, place in events
        if any(start <= time <= end for start, end in spans)
    ]
    return Labels(Events.from_rows(rows), [(video_id, *span) for span in spans])


def ball_class(contact: Contact, two_classes: bool) -> str | None:
    """SoccerNet's name for a contact. In the two-class edition every delivery to a team-mate is a PASS."""
    if not two_classes or contact.kind in ("reception", "interception"):
        return BALL_CLASS_OF_KIND.get(contact.kind)
    return "PASS" if contact.event in ("play", "throwin") else None


def write_game(
    folder: Path, game: str, film: Film, seed: int, replays: bool, two_classes: bool, fps: float = 25
) -> None:
    """Write a SoccerNet game of one half. Labels-ball.json comes last, so a game that has it is whole."""
    programme, half = write_broadcast(folder, game, film, seed, replays, fps), half_id(game, 1)
    rows = [
        (half, time, name)
        for contact in film.match.contacts
        if (name := ball_class(contact, two_classes))
        and (time := programme.video_time(contact.time)) <= (programme.frames - 1) / fps
    ]
    soccernet.write_labels(Labels(Events.from_rows(rows), video_ids=[half]), folder)
