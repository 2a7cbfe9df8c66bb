"""Two opponents at the ball at one moment, with the gaps, speeds and angles of real duels."""

import numpy as np

from pitchspot.simulation.match import RATE, Move
from pitchspot.simulation.passing import pass_ball, touch
from pitchspot.simulation.stage import length, outfield, turned, unit
from pitchspot.simulation.story import Stoppage, Story

# How a challenge ends. The rival pokes the ball away, as hard as a pass, or it squirts loose, or he takes it
# with him. The holder goes past him, or shields it, or gets a pass away, or is fouled.
_ENDS = ("poked", "squirts", "claimed", "beaten", "shielded", "passed", "foul")
_HELD_ODDS = (0.2, 0.08, 0.13, 0.23, 0.15, 0.07, 0.14)
_LOOSE_ODDS = (0.35, 0.15, 0.15, 0.1, 0.17, 0.0, 0.08)


def challenge(story: Story, rival: int) -> None:
    stage, rng, holder = story.stage, story.rng, story.holder
    story.rival, story.challenge_due = None, stage.time + story.challenge_every
    reach, aerial = unit(stage.spot - stage.place(rival)), stage.height > 1.2
    end = "poked" if aerial else str(rng.choice(_ENDS, p=_LOOSE_ODDS if story.loose else _HELD_ODDS))
    kind = "tackle" if end in ("poked", "squirts", "claimed") else "duel"
    stage.record(
        "foul" if end == "foul" else "duel" if aerial else "loose ball" if story.loose else kind, rival
    )
    away = turned(reach, rng.normal(0, 0.9))
    _go_in(story, rival, end, away if end == "poked" else reach)
    if end == "passed":
        pass_ball(story)
    elif end in ("beaten", "shielded"):
        story.escort = rival if story.chance(0.6) else None
        touch(story, None, reach * rng.uniform(0.5, 3), rng.uniform(1.5, 4.5) if end == "beaten" else None)
    else:
        falls = not aerial and story.chance(0.8 if end == "foul" else 0.1)
        upright = Move.JUMP if aerial else Move.LUNGE if story.chance(0.4) else Move.JOSTLE
        stage.move(holder, Move.FALL if falls else upright, story.heading(), rng.uniform(0.4, 0.9))
        stage.halt(holder, 1.8) if falls else stage.coast(holder)
        _lose_ball(story, rival, end, away)


def _go_in(story: Story, rival: int, end: str, direction: np.ndarray) -> None:
    """The rival jumps, slides, stabs at the ball or leans on its holder. A team-mate may join in."""
    stage, rng = story.stage, story.rng
    to_holder = stage.place(story.holder) - stage.place(rival)
    if stage.height > 1.2:
        move = Move.JUMP
    elif end not in ("claimed", "shielded") and story.chance(0.05 + 0.03 * length(stage.velocity(rival))):
        move = Move.SLIDE
    elif end in ("poked", "squirts"):
        move = Move.KICK if story.chance(0.35) else Move.LUNGE
    elif length(to_holder) < 1 and story.chance(0.8 if end == "shielded" else 0.5):
        move, direction = Move.JOSTLE, unit(to_holder + 0.15 * stage.velocity(rival))
    else:
        move = Move.LUNGE
    stage.move(rival, move, direction, rng.uniform(0.3, 0.6 if move == Move.KICK else 1.0))
    stage.halt(rival, 1.2) if move == Move.SLIDE else stage.coast(rival)
    second = stage.nearest(np.setdiff1d(outfield(1 - story.team), rival), stage.spot)
    if length(gap := stage.spot - stage.place(second)) < 1.8:
        stage.move(second, Move.LUNGE, unit(gap), rng.uniform(0.3, 0.9), delay=rng.uniform(0, 0.2))


def _lose_ball(story: Story, rival: int, end: str, away: np.ndarray) -> None:
    stage, rng = story.stage, story.rng
    if end == "claimed":
        story.holder, story.escort = rival, story.holder if story.chance(0.5) else None
        touch(story, None)
        return
    velocity = away * rng.uniform(*((6, 16) if end == "poked" else (1, 5)))
    velocity += 0.5 * stage.velocity(story.holder) * (end != "poked")
    path = stage.flight(unit(velocity), length(velocity), rng.exponential(1.5), 0.6)
    if end == "foul":
        story.stoppage = Stoppage("free kick", story.team, np.array(stage.spot))
        stage.roll(path[: 2 * RATE], story.team, pace=0.3)
    else:
        story.holder = rival
        story.scramble(path)
