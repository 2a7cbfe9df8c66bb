"""A match's script: who does what with the ball, one contact after another."""

import numpy as np

from pitchspot.simulation.challenges import challenge
from pitchspot.simulation.match import HALF_WIDTH, RATE, Match, Move
from pitchspot.simulation.passing import clear, in_own_box, pass_ball, touch
from pitchspot.simulation.restarts import crowd_the_box, restart
from pitchspot.simulation.shooting import catch, shoot, shot_odds
from pitchspot.simulation.stage import Stage, forwards, keeper, length, outfield, turned, unit
from pitchspot.simulation.story import HEAD_HEIGHT, Stoppage, Story

REACH_M = 1.1  # a ball further from its holder than this has got away from him
# Where play begins: the least and most metres into the other half, and out from the middle.
OPENINGS = {
    "midfield": ((-25, 0), (25, 24)),
    "attack": ((24, 0), (42, 26)),
    "box": ((33, 0), (47, 15)),
    "byline": ((36, 15), (50, 27)),
    "duels": ((-35, 0), (25, 29)),
    "throw-in": ((-48, HALF_WIDTH + 0.1), (48, HALF_WIDTH + 0.6)),
}


def simulate_match(seed: int, seconds: float, headers: float = 0.0, opening: str = "midfield") -> Match:
    """Simulate `seconds` of football. The same seed gives the same match.

    The share `headers` of passes is lifted to a team-mate's head, besides those that get there by chance.
    `opening` is one of `OPENINGS`. By the byline the first pass is a cross into a crowded box, and with
    "duels" one challenge follows another.
    """
    rng = np.random.default_rng([seed, 0])
    team = int(rng.integers(2))
    start = rng.uniform(*OPENINGS[opening]) * (forwards(team)[0], rng.choice([-1, 1]))
    stage = Stage(rng, seconds, start, team)
    story = Story(stage, team, headers)
    if opening == "throw-in":
        story.stoppage = Stoppage("throw-in", team, start)
    elif opening == "duels":
        story.challenge_due, story.challenge_every = 0.3, 1.5
        stage.compactness += 0.3
    elif opening == "byline":
        crowd_the_box(stage, team)
        stage.gather(story.holder)
        touch(story, "touch")
        story.rival = None
        pass_ball(story, "cross")
    while stage.time < seconds + 1:
        _next_contact(story)
    return stage.finish()


def _next_contact(story: Story) -> None:
    stage = story.stage
    won = story.arriving and stage.contacts[-1].team != story.team
    release = 0.18 if story.arriving else 0.42 + 0.05 * story.touches
    if story.stoppage:
        restart(story, story.stoppage)
    elif length(stage.place(story.holder) - stage.spot) > REACH_M:
        story.run_on()
    elif story.rival is not None:
        challenge(story, story.rival)
    elif story.holder == keeper(story.team) and in_own_box(story) and (won or stage.height > 1):
        catch(story)
    elif stage.time > 0.6 and story.chance(shot_odds(story)):
        shoot(story)
    elif won and in_own_box(story) and story.chance(0.7):
        clear(story)
    elif stage.height > HEAD_HEIGHT + 0.2 or (stage.now and story.chance(release)):
        pass_ball(story)
    else:
        touch(story, "interception" if won else "reception" if story.arriving else "touch")


def simulate_hand_game(seed: int, seconds: float) -> Match:
    """Another sport, with no contacts: the ball is carried, bounced or put down, and thrown by hand."""
    rng = np.random.default_rng([seed, 1])
    stage = Stage(rng, seconds, rng.uniform(-20, 20, 2), 0)
    stage.compactness, pace = rng.uniform(0.25, 0.8), rng.choice([0.3, 1])  # a drill, or a game
    holder = stage.nearest(outfield(0), stage.spot)
    while stage.time < seconds + 1:
        ticks, direction = round(rng.uniform(0.8, 2.5) * RATE), turned(-unit(stage.spot), rng.normal(0, 1.5))
        stage.send(holder, stage.place(holder) + direction * rng.uniform(0, 4) * ticks / RATE, ticks)
        for delay in np.arange(0, ticks / RATE + 0.3, 0.5):
            stage.move(holder, Move.HANDS, direction, rng.random(), delay=float(delay))
        dips = np.cos(np.linspace(0, np.pi, ticks + 1) * rng.choice([0, 0, 1, round(ticks / 28)]))
        hands = np.column_stack([np.full(ticks + 1, 0.4), 0.12 + rng.uniform(0.7, 1.4) * np.abs(dips)])
        stage.carry(holder, direction, hands, pace)
        holder = stage.nearest(np.setdiff1d(outfield(0), holder), stage.spot + rng.normal(0, 6, 2))
        ticks = round(rng.uniform(0.5, 0.9) * RATE)
        path = stage.flight(unit(stage.place(holder) - stage.spot), rng.uniform(5, 11), 4.9 * ticks / RATE)
        stage.send(holder, path[ticks, :2], ticks)
        stage.roll(path[: ticks + 1], 0, pace)
    return stage.finish()
