"""Two opponents at the ball at one moment."""

import numpy as np

from pitchspot.simulation.match import RATE, Move
from pitchspot.simulation.passing import pass_ball, touch
from pitchspot.simulation.stage import outfield, team_of, turned, unit
from pitchspot.simulation.story import CHALLENGE_EVERY_S, Stoppage, Story

# How a challenge for a ball under control ends, in the shares that the DFL's labels have.
_ENDS = {"won": 0.35, "foul": 0.26, "passed": 0.15, "kept": 0.24}


def challenge(story: Story, rival: int) -> None:
    stage, rng = story.stage, story.rng
    story.rival, story.challenge_due = None, stage.time + CHALLENGE_EVERY_S
    reach, aerial = unit(stage.spot - stage.place(rival)), stage.height > 1.2
    end = "won" if aerial or story.loose else str(rng.choice(list(_ENDS), p=list(_ENDS.values())))
    slides = not aerial and story.chance(0.15)
    standing = Move.JOSTLE if end != "won" and story.chance(0.45) else Move.LUNGE
    stage.move(
        rival, Move.JUMP if aerial else Move.SLIDE if slides else standing, reach, rng.uniform(0.5, 1.0)
    )
    if slides:
        stage.halt(rival, 1.2)
    kind = "loose ball" if story.loose else {"won": "tackle", "foul": "foul"}.get(end, "duel")
    stage.record("duel" if aerial else kind, rival)
    if end == "kept":
        touch(story, None)
        return
    if end == "passed":
        pass_ball(story)
        return
    falls = not aerial and story.chance(0.8 if end == "foul" else 0.12)
    upright = Move.JUMP if aerial else Move.LUNGE if story.loose or story.chance(0.4) else Move.JOSTLE
    stage.move(story.holder, Move.FALL if falls else upright, story.heading(), rng.uniform(0.4, 0.9))
    if falls:
        stage.halt(story.holder, 1.8)
    speed = rng.uniform(4, 10) if aerial else rng.uniform(1, 8)
    path = stage.flight(turned(reach, rng.normal(0, 1.1)), speed, rng.exponential(1.2), 1.0)
    if end == "foul":
        story.stoppage = Stoppage("free kick", story.team, np.array(stage.spot))
        stage.roll(path[: 2 * RATE], story.team, pace=0.3)
    elif story.loose or story.chance(0.4):
        story.scramble(path)
    else:
        story.chase(path, stage.nearest(outfield(team_of(rival)), path[RATE, :2]), RATE * 3 // 4)
