"""Teams, outcomes and the ball, from drawn pictures and scripted maps."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from drawn_match import MOVE, PLAYERS, RED, WHITE, draw, found, scores_of
from hypothesis import given, settings
from hypothesis import strategies as st

from pitchspot.errors import FormatError
from pitchspot.inference.sources import ArrayFrame
from pitchspot.possession.cuts import scene_numbers
from pitchspot.possession.reader import PictureReader
from pitchspot.postprocess.ball import find_ball
from pitchspot.postprocess.events import events_of
from pitchspot.postprocess.stream import follow_events
from pitchspot.scores import LOST, Scores

A, B, C, D = (0.2, 0.5), (0.4, 0.8), (0.6, 0.5), (0.8, 0.8)  # two reds, then two whites


def seen(picture, move=MOVE, seconds=8, tall=0.11, players=PLAYERS):
    """`picture` may be a function of time."""
    scores = scores_of(move, seconds, tall)
    reader = PictureReader(range(len(scores)), 25)
    for index in reader.frames:
        reader.feed(index, ArrayFrame(picture(index / 25) if callable(picture) else picture))
    heads = {"players": np.tile(found(players, tall), (len(scores), 1, 1))}
    scores.auxiliary |= reader.read(replace(scores, auxiliary=scores.auxiliary | heads))
    return scores


def column(scores, name, **options):
    return events_of(scores, 0.5, **options).table[name].tolist()


def dressed(first, second):
    return [(place, {RED: first, WHITE: second}.get(shirt, shirt)) for place, shirt in PLAYERS]


@pytest.fixture(scope="module")
def move():
    return seen(draw())


def test_each_pass_is_joined_to_the_next_contact(move):
    table = events_of(move, 0.5).table
    assert table["event"].tolist() == ["play", "play", "challenge", "play", "shot"]
    assert table["team"].tolist() == ["red", "red", "red", "white", "white"]
    assert table["outcome"].tolist() == ["complete", "lost", "", "complete", ""]
    ends = [(2.0, *B), (4.2, *C), [np.nan] * 3, (6.8, *D), [np.nan] * 3]
    np.testing.assert_allclose(table[["end_time", "end_x", "end_y"]], ends, atol=0.16)


@pytest.mark.parametrize(
    ("names", "first", "second", "look"),
    [
        (["skyblue", "navy"], (140, 195, 240), (25, 30, 75), {"tall": 0.06}),
        (["black", "green"], (25, 25, 25), (150, 240, 130), {"tall": 0.18}),
        (["white", "blue"], WHITE, (35, 70, 190), {"shade": 0.45}),
        (["blue", "white"], ((30, 60, 200), (30, 60, 200), (150, 30, 70)), WHITE, {"size": (960, 540)}),
        (["orange", "white"], (250, 130, 30), WHITE, {"ground": (70, 110, 170)}),
    ],
)
def test_a_team_is_called_by_its_shirts(names, first, second, look):
    teams = column(seen(draw(dressed(first, second), **look), tall=look.get("tall", 0.11)), "team")
    assert teams == [names[0]] * 3 + [names[1]] * 2


def test_one_pass_in_a_short_clip_has_a_team():
    assert column(seen(draw(), [(2.0, "play", C)], 5), "team") == ["white"]


def test_teams_that_change_ends_keep_their_names():
    first, second = draw(), draw(dressed(WHITE, RED))
    scores = seen(lambda time: first if time < 4 else second, [(1.0, "play", A), (7.0, "play", A)])
    assert column(scores, "team") == ["red", "white"]


def test_a_kick_around_which_no_shirt_was_read_has_no_team():
    scores = seen(draw(), [(1.0, "play", A), (10.0, "play", C)], 12)
    scores.auxiliary["shirts"][100:] = 0
    assert column(scores, "team") == ["red", ""]


def test_a_keeper_is_of_the_team_that_he_exchanges_passes_with():
    move = [(1.0, "play", A), (2.5, "play", (0.5, 0.25)), (4.0, "reception", B)]
    assert column(seen(draw(), move, 5), "team") == ["red", "red"]


def test_a_grey_picture_gives_arrivals_but_no_team():
    scores = seen(draw()[..., 1])
    assert set(column(scores, "team")) == set(column(scores, "outcome")) == {""}
    assert column(scores, "end_time")[0] == pytest.approx(2.0, abs=0.16)


def test_a_faint_peak_on_the_way_is_not_the_arrival():
    move = [(1.0, "play", A), (1.6, "touch", (0.3, 0.65), 0.22), (2.4, "reception", B)]
    assert column(seen(draw(), move, 4), "end_time") == pytest.approx([2.4], abs=0.16)


@pytest.mark.parametrize("stray_rows", [0, 4], ids=["unseen there", "seen there for a moment"])
def test_a_contact_away_from_the_ball_is_not_the_arrival(stray_rows):
    scores = seen(draw(), [(1.0, "play", A), (2.4, "reception", B)], 4)
    scores.auxiliary["ball"][39 : 39 + stray_rows] = 0.7, *D
    scores.auxiliary["holder"][35:46] = scores_of([(1.6, "touch", D, 0.4)], 4).auxiliary["holder"][35:46]
    assert column(scores, "end_time") == pytest.approx([2.4], abs=0.16)


def test_the_passers_own_hold_is_not_the_arrival():
    move = [(1.0, "play", A), (1.3, "touch", A), (1.6, "touch", A, 0.95), (2.8, "reception", B)]
    scores = seen(draw(), move, 4)
    assert column(scores, "end_time") == pytest.approx([2.8], abs=0.16)


def test_a_dribble_tells_the_team_of_a_pass_whose_own_shirt_is_hidden():
    scores = seen(draw(), [(1.0, "reception", C), (1.6, "touch", C), (2.4, "play", C)], 4)
    scores.auxiliary["shirts"][50:] = 0
    assert column(scores, "team") == ["white"]


def test_a_late_contact_is_not_the_arrival():
    assert np.isnan(column(seen(draw(), [(1.0, "play", A), (6.0, "reception", B)]), "end_time")).all()


def test_nothing_is_followed_across_a_cut():
    first, second = draw(), draw(ground=(110, 170, 90))
    scores = seen(lambda time: first if time < 1.5 else second)
    scores.auxiliary["ball"][30:45, 0] = 0
    assert column(scores, "outcome")[:2] == ["", "lost"]
    assert find_ball(scores).set_index("time")["x"].loc[1.3:1.7].isna().all()


def test_a_cut_to_a_busy_close_up_is_one_cut():
    wide, close = draw(), [draw(ground=(level, 60, 120)) for level in (150, 240)]
    scores = seen(lambda time: wide if time < 1.5 else close[round(time * 6.25) % 2], seconds=3)
    assert scores.times[np.diff(scene_numbers(scores), prepend=0) > 0].tolist() == [1.6]


def test_the_threshold_changes_no_events_reading():
    move = [(1.0, "play", A), (2.0, "play", B, 0.4), (3.0, "play", C, 0.6), (4.0, "shot", D, 0.49)]
    scores = seen(draw(), move, 5)
    assert events_of(scores, 0.01).above(0.5).table.equals(events_of(scores, 0.5).table)
    assert column(scores, "end_time")[0] == pytest.approx(2.0, abs=0.16)


@settings(max_examples=4)
@given(st.integers(3, 60))
def test_parts_of_any_length_give_the_same_events(move, rows):
    parts = (move.between(first / 25, (first + rows) / 25) for first in range(0, len(move), rows))
    streamed = [row for events in follow_events(parts, 0.5) for row in events.table.round(5).to_numpy()]
    whole = events_of(move, 0.5).table.round(5).to_numpy()
    assert list(map(str, sorted(streamed, key=lambda row: row[1]))) == list(map(str, whole))


def test_the_ball_is_carried_through_a_short_gap_and_past_a_stray_sighting():
    scores = scores_of()
    true = scores.auxiliary["ball"].copy()
    scores.auxiliary["ball"][28:42, 0] = 0
    scores.auxiliary["ball"][88] = 0.6, 0.05, 0.05
    track = find_ball(scores)
    assert np.diff(track["time"]).max() <= 1 / 6
    in_play = track["time"].between(0.47, 7.21)
    np.testing.assert_allclose(track[["x", "y"]][in_play], true[::2][in_play, 1:], atol=0.015)
    assert track[["x", "y", "score"]][~in_play].isna().all(axis=None)


def test_the_ball_is_not_carried_through_a_long_gap_or_damage():
    scores = scores_of([(0.4, "play", A), (11.0, "reception", B)])
    scores.auxiliary["ball"][50:100, 0] = 0
    scores.state[200:210] = LOST
    unseen = find_ball(scores).set_index("time")["x"].isna()
    assert unseen.loc[2:3.9].all() and unseen.loc[8:8.35].all()
    assert not unseen.loc[4:7.8].any()


def test_a_spare_ball_that_nobody_touches_is_not_tracked():
    scores = scores_of([(0.4, "play", A), (2.0, "reception", B), (7.0, "play", B), (8.0, "reception", C)])
    scores.auxiliary["ball"][75:150] = 0.9, 0.9, 0.1
    track = find_ball(scores).set_index("time")["x"]
    assert track.loc[3.1:5.9].isna().all() and track.loc[0.4:2.8].notna().all() and track.max() < 0.7


def test_scores_of_version_2_keep_their_teams(move):
    """The file is of the same move, as saved before the shirts had places."""
    stored = Scores.load(Path(__file__).parents[1] / "data" / "scores-version-2-shirts.npz")
    assert "shirts" not in stored.auxiliary
    for name in ("team", "outcome"):
        assert column(stored, name) == column(move, name)


def test_without_a_players_head_there_are_arrivals_but_no_team():
    scores = seen(draw(), players=[])
    assert set(column(scores, "team")) == set(column(scores, "outcome")) == {""}
    assert column(scores, "end_time")[0] == pytest.approx(2.0, abs=0.16)


def test_a_class_of_ones_own_has_the_team_with_the_ball(move):
    renamed = replace(move, classes=("challenge", "press", "shot", "throwin"))
    assert column(renamed, "team")[:2] == ["red", "red"] and set(column(renamed, "outcome")) == {""}


@settings(max_examples=10)
@given(st.floats(0.35, 1.0), st.floats(0.45, 1.0), st.integers(0, 2))
def test_teams_keep_their_names_in_any_light_and_from_any_start(light, shade, start):
    picture = np.uint8(draw(shade=shade) * light)
    assert column(seen(picture).between(start, 8), "team")[-4:] == ["red", "red", "white", "white"]


def test_a_mirror_changes_nothing_but_x(move):
    mirrored = deepcopy(move)
    mirrored.positions = np.abs((1, 0) - move.positions)
    for name, values in mirrored.auxiliary.items():
        if name != "change":
            values[..., 1] = 1 - values[..., 1]
    theirs, ours = (events_of(one, 0.5).table for one in (mirrored, move))
    assert theirs[["team", "outcome"]].equals(ours[["team", "outcome"]])
    np.testing.assert_allclose(theirs["end_time"], ours["end_time"], atol=0.01)
    np.testing.assert_allclose(1 - theirs["end_x"], ours["end_x"], atol=0.001)


def test_a_pass_is_not_called_complete_unless_the_team_is_seen_to_keep_the_ball():
    taken_at_once = [(1.0, "play", A), (2.2, "reception", B), (2.9, "reception", C), (4.0, "play", C)]
    assert column(seen(draw(), taken_at_once, 6), "outcome")[0] != "complete"
    assert column(seen(draw(), taken_at_once[:2], 6), "outcome") == ["complete"]


def test_shirts_of_the_wrong_shape_are_refused(move):
    with pytest.raises(FormatError, match="damaged"):
        events_of(replace(move, auxiliary=move.auxiliary | {"shirts": np.zeros((len(move), 4))}))
