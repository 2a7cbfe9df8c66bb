from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitchspot.simulation import VIEWS, simulate_match
from pitchspot.simulation.dataset import dfl_labels, film_match
from pitchspot.simulation.match import HALF_LENGTH, KINDS, PLAYERS, RATE, TEAM_SIZE
from pitchspot.simulation.render import moved
from pitchspot.simulation.script import simulate_hand_game

seeds = st.integers(0, 2**41)


def test_a_seed_gives_one_match():
    first, again, other = simulate_match(3, 20), simulate_match(3, 20), simulate_match(4, 20)
    assert first.contacts == again.contacts != other.contacts
    np.testing.assert_array_equal(first.people, again.people)


@settings(max_examples=25)
@given(seeds)
def test_two_minutes_hold_every_class_and_as_many_look_alikes_as_real_play(seed):
    match = simulate_match(seed, 120)
    events = [contact.event for contact in match.contacts]
    assert {"play", "throwin", "challenge"} <= set(events)
    assert events.count(None) > 0.6 * events.count("play")
    assert np.isfinite(match.people).all()
    assert np.linalg.norm(np.diff(match.ball, axis=0), axis=1).max() * RATE < 45  # it never jumps


@settings(max_examples=15)
@given(seeds)
def test_at_each_play_a_player_is_at_the_ball_and_it_leaves_at_pace(seed):
    match = simulate_match(seed, 60)
    plays = [contact for contact in match.contacts if contact.event == "play"]
    assert plays
    for play in plays:
        tick = match.tick(play.time)
        assert tuple(match.ball[tick]) == play.point
        assert np.linalg.norm(match.people[tick, :PLAYERS, :2] - play.point[:2], axis=1).min() < 1.2
        assert np.linalg.norm(match.ball[tick + 1] - match.ball[tick]) * RATE > 4


@pytest.mark.parametrize("view", VIEWS)
def test_a_label_is_where_the_ball_is_drawn(view):
    film = film_match(5, 30, (960, 540), view)
    events = dfl_labels("match", film).events.table.head(3)
    assert len(events) == 3
    empty = replace(film.match, people=film.match.people + np.float32([1e4, 1e4, 0, 0, 0, 0, 0]))
    looks = [replace(film.look, ball=np.full((2, 3), grey)) for grey in (255.0, 0.0)]
    for event in events.itertuples():
        white, black = (
            replace(film, match=empty, look=look).render(np.array([event.time]), colour=False)
            for look in looks
        )
        rows, columns = np.nonzero(white[0, ..., 0] > black[0, ..., 0])
        assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx(
            (event.x * 960, event.y * 540), abs=1.5
        )


def test_a_crop_is_that_part_of_the_whole_frame():
    film, times = film_match(2, 5, (512, 512)), np.array([2.0])
    film = replace(film, aspect=16 / 9)
    left, top = (film.locate(2.0, film.match.ball_at(2.0)) - 40).astype(int)
    pictures = []
    for corner, size in (((0, 0), (512, 512)), ((left, top), (96, 80))):
        matrices = moved(np.negative(corner)) @ film.matrices(times)
        pictures.append(film.backdrop(matrices, size, 1))
        film.populate(pictures[-1], matrices, times)
    whole, crop = (picture[0, ..., 0].astype(int) for picture in pictures)
    assert crop.std() > 5
    assert np.abs(whole[top : top + 80, left : left + 96] - crop).max() <= 2


def test_events_outside_the_picture_are_left_unlabelled():
    film = film_match(1, 120, (640, 360), "fixed")
    film = replace(film, camera=replace(film.camera, span=25))
    labels = dfl_labels("match", film)
    table, spans = labels.events.table, labels.spans("match")
    assert 0 < len(table) < sum(contact.event is not None for contact in film.match.contacts)
    assert table[["x", "y"]].stack().between(0, 1).all()
    for contact in film.match.contacts:
        if contact.event and contact.time not in set(table["time"]):
            assert not ((spans[:, 0] <= contact.time) & (contact.time <= spans[:, 1])).any()


def test_passes_lifted_to_the_head_give_headers():
    def headers(share):
        contacts = [c for seed in range(4) for c in simulate_match(seed, 40, share).contacts]
        return [c for c in contacts if c.kind == "header"]

    lifted = headers(0.5)
    assert len(lifted) >= 3 * len(headers(0.0)) + 3
    assert all(1.5 < header.point[2] < 2.3 for header in lifted)


@pytest.fixture(scope="module")
def matches():
    return [simulate_match(seed, 60, opening=("attack", "midfield")[seed % 2]) for seed in range(80)]


def test_every_kind_of_contact_happens(matches):
    kinds = Counter(contact.kind for match in matches for contact in match.contacts)
    assert set(kinds) == {"out", "goal"}.union(*KINDS.values())
    assert kinds["loose ball"] > kinds["foul"]


def test_passes_are_as_long_quick_and_often_lost_as_real_ones(matches):
    passes = [pair for match in matches for pair in pairwise(match.contacts) if pair[0].event == "play"]
    complete = [(a, b) for a, b in passes if a.team == b.team and b.label]
    metres = np.array([np.hypot(*np.subtract(a.point, b.point)[:2]) for a, b in complete])
    seconds = np.array([b.time - a.time for a, b in complete])
    assert np.median([metres, seconds, metres / seconds], axis=1) == pytest.approx([14, 1.2, 12], rel=0.2)
    assert 1 - len(complete) / len(passes) == pytest.approx(0.19, abs=0.1)


def test_shots_fly_at_the_other_goal_and_only_keepers_catch(matches):
    for match in matches:
        for contact in match.contacts:
            tick, attacked = match.tick(contact.time), (HALF_LENGTH * (1 - 2 * contact.team), 0)
            if contact.kind == "shot":
                before, after = np.linalg.norm(match.ball[[tick, tick + 1], :2] - attacked, axis=1)
                assert after < before < 32
            elif contact.kind in ("catch", "keeper throw", "punt"):
                goalkeeper = match.people[tick, contact.team * TEAM_SIZE, :2]
                assert np.linalg.norm(goalkeeper - contact.point[:2]) < 1.5


def test_play_from_the_byline_is_a_cross_into_a_crowded_box_that_is_often_finished():
    played = [simulate_match(seed, 4, opening="byline") for seed in range(30)]
    for match in played:
        cross = match.contacts[1]
        goal = (HALF_LENGTH * (1 - 2 * cross.team), 0)
        distances = np.linalg.norm(match.people[match.tick(cross.time), :, :2] - goal, axis=1)
        assert cross.kind == "cross"
        assert (distances < 20).sum() >= 12
    assert sum(match.contacts[2].kind == "shot" for match in played if match.contacts[2:]) >= 5


def test_another_sport_has_a_moving_ball_and_no_contacts():
    match = simulate_hand_game(0, 20)
    assert not match.contacts
    assert np.ptp(match.ball[:, :2], axis=0).max() > 5
    assert np.median(match.ball[:, 2]) > 0.7


def test_duels_have_the_gaps_and_speeds_of_real_ones_and_a_poked_ball_is_no_pass(matches):
    duels = []
    for match in matches:
        passes = {contact.time for contact in match.contacts if contact.event == "play"}
        for contact in (c for c in match.contacts if c.event == "challenge" and c.time < 59):
            tick = match.tick(contact.time)
            teams = match.people[tick, :PLAYERS, :4].reshape(2, TEAM_SIZE, 4)
            pair = teams[[0, 1], np.linalg.norm(teams[..., :2] - contact.point[:2], axis=2).argmin(axis=1)]
            gap, pace = np.linalg.norm(pair[0, :2] - pair[1, :2]), np.linalg.norm(pair[:, 2:], axis=1).mean()
            leaving = np.linalg.norm(match.ball[tick + 20, :2] - match.ball[tick + 4, :2]) * RATE / 16
            duels.append((gap, pace, leaving, contact.time in passes))
    duels = np.array(duels)
    assert np.median(duels[:, :3], axis=0) == pytest.approx([1.0, 3.2, 5.8], rel=0.3)
    hard = duels[duels[:, 2] > 8]
    assert len(hard) > 0.15 * len(duels)
    assert hard[:, 3].mean() < 0.3


def test_a_throw_in_leaves_from_above_the_head_at_the_touchline():
    for seed in range(10):
        match = simulate_match(seed, 5.5, opening="throw-in")
        throw = match.contacts[0]
        assert throw.kind == "throw-in"
        assert abs(throw.point[1]) == pytest.approx(34, abs=1)
        assert throw.point[2] > 1.9
        assert abs(match.ball_at(throw.time + 0.5)[1]) < abs(throw.point[1])


def test_an_amateur_ground_has_moving_extras_and_the_same_labels():
    usual, amateur = (film_match(3, 10, (480, 270), "fixed", look) for look in ("usual", "amateur"))
    assert dfl_labels("a", usual).events.table.equals(dfl_labels("a", amateur).events.table)
    nobody = replace(amateur.match, people=amateur.match.people + 1e4, ball=amateur.match.ball - 1e4)
    still = replace(amateur, match=nobody, camera=replace(amateur.camera, shake=0))
    for extras in ((), *((group,) for group in amateur.look.extras[:2])):
        frames = replace(still, look=replace(still.look, extras=extras)).render(np.array([2.0, 3.0]))
        assert (frames[0] != frames[1]).any() == bool(extras)


def test_shade_darkens_the_players_as_it_does_the_grass():
    film, times = film_match(0, 3, (320, 180), "close"), np.array([1.0])
    brightness = []
    for depth in (0.0, 0.6):
        ground = film.look.ground._replace(shade_depth=depth, shade_edge=-99.0)
        frames = np.zeros((1, 180, 320, 1), np.uint8)
        replace(film, look=replace(film.look, ground=ground)).populate(frames, film.matrices(times), times)
        brightness.append(frames.sum())
    assert brightness[1] / brightness[0] == pytest.approx(0.4, abs=0.05)
