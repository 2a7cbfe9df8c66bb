import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.classes import radius_of
from pitchspot.events import Events
from pitchspot.postprocess.events import events_of
from pitchspot.postprocess.stream import follow_events
from pitchspot.scores import LOST, SCORED, SKIPPED, Scores

RATE = 25


def scores_of(curve, name="play", **options):
    return Scores("match", (name,), RATE, np.asarray(curve, np.float32)[:, None], **options)


def frames_of(scores, **options):
    return (events_of(scores, **options).table["time"] * RATE).tolist()


def bump(centre, height=0.9, width=2.0, length=100):
    return height * np.exp(-0.5 * ((np.arange(length) - centre) / width) ** 2)


@given(st.floats(20, 80), st.floats(1, 6))
def test_a_peak_is_timed_between_frames(centre, width):
    assert frames_of(scores_of(bump(centre, width=width))) == pytest.approx([centre], abs=0.1)


def test_a_ripple_on_a_flat_top_does_not_move_the_time():
    curve = np.zeros(60)
    curve[26:35] = 0.9
    curve[27] = 0.91
    assert frames_of(scores_of(curve)) == pytest.approx([30], abs=0.01)


@pytest.mark.parametrize("width", [2, 7, 60])
def test_a_plateau_is_one_event_at_its_middle(width):
    curve = np.zeros(100)
    curve[20 : 20 + width] = 1
    assert frames_of(scores_of(curve)) == pytest.approx([20 + (width - 1) / 2])


def test_the_earliest_of_tied_peaks_wins_and_only_a_kept_peak_breaks_a_tie():
    curve = np.zeros(100)
    curve[[20, 28, 36]] = 0.5
    assert frames_of(scores_of(curve)) == pytest.approx([20, 36])


def test_events_in_the_first_and_last_frames_are_found():
    assert frames_of(scores_of(bump(0) + bump(99))) == pytest.approx([0, 99])
    assert frames_of(scores_of([0.5])) == [0]
    assert frames_of(scores_of([])) == []
    assert frames_of(scores_of(np.zeros(9)), min_score=0) == []


def test_nothing_comes_from_lost_frames_nor_is_hidden_by_them():
    state = np.full(100, SCORED)
    state[40:60] = LOST
    assert frames_of(scores_of(bump(45, 1.0, 1) + bump(36, 0.5, 1), state=state)) == pytest.approx(
        [36], abs=0.01
    )


def test_each_class_has_its_own_radius_and_position():
    curve = bump(30) + bump(45, 0.6)
    positions = np.linspace(0, 1, 400).reshape(2, 100, 2).swapaxes(0, 1)
    scores = Scores("a/b", ("play", "throwin"), RATE, np.stack([curve, curve], 1), positions, start=60)
    table = events_of(scores).table
    assert table["event"].tolist() == ["play", "throwin", "play"]
    assert table["time"].tolist() == pytest.approx([61.2, 61.2, 61.8], abs=1e-3)
    assert table[["x", "y"]].to_numpy() == pytest.approx(positions[[30, 30, 45], [0, 1, 0]])
    assert set(table["video_id"]) == {"a/b"}
    assert len(events_of(scores, radii={"throwin": 0.2})) == 4
    assert len(events_of(scores, min_score=0.7)) == 2


def test_default_radii_ignore_spelling():
    assert radius_of("THROW IN") == radius_of("Throw-in") == radius_of("throwin") > radius_of("PASS")
    assert radius_of("Yellow->red card") == 3
    assert radius_of("my own class") == radius_of("play")


@given(st.lists(st.integers(0, 5), max_size=60), st.integers(1, 8))
def test_peaks_are_the_highest_around_them_and_lie_apart(levels, radius):
    curve = np.array(levels) / 8
    positions = np.repeat(np.arange(len(curve)), 2).reshape(-1, 1, 2)
    table = events_of(scores_of(curve, positions=positions), radii=radius / RATE).table
    rows = np.sort(table["x"].to_numpy(int))
    assert (np.diff(rows) > radius).all()
    assert all(curve[row] == curve[max(row - radius, 0) : row + radius + 1].max() for row in rows)
    assert max(table["score"], default=0) == max(curve, default=0)
    assert (table["time"] * RATE).between(0, len(curve) - 1 + 1e-9).all()


def test_a_slope_at_the_edge_of_what_was_scored_is_no_event():
    whole = scores_of(bump(50))
    assert [frames_of(whole.between(*span)) for span in ((0, 49 / RATE), (52 / RATE, 9))] == [[], []]
    assert frames_of(whole.between(45 / RATE, 55 / RATE)) == pytest.approx([50], abs=0.01)
    assert frames_of(scores_of(bump(50), state=np.where(np.arange(100) < 49, SCORED, SKIPPED))) == []


@pytest.mark.parametrize(
    ("weaker", "later", "place", "kept"),
    [
        ("throwin", 2, 0.52, False),
        ("shot", -4, 0.5, False),
        ("shot", 6, 0.5, True),
        ("shot", 0, 0.7, True),
        ("shot", 0, np.nan, True),
        ("challenge", 0, 0.5, True),
        ("Goal", 0, 0.5, True),
    ],
)
def test_one_contact_is_one_event(weaker, later, place, kept):
    positions = np.broadcast_to(np.array([place, 0.5])[:, None], (100, 2, 2))
    scores = Scores("a", (weaker, "play"), RATE, np.c_[bump(50 + later, 0.6), bump(50)], positions)
    assert events_of(scores).classes == sorted(["play", *[weaker] * kept])


@given(st.integers(0, 999), st.integers(1, 30))
def test_following_the_scores_gives_the_same_events_soon_after_their_moments(seed, rows):
    rng = np.random.default_rng(seed)
    curves = np.stack([np.convolve(rng.random(300) ** 8, np.hanning(7), "same") / 3 for _ in range(3)], 1)
    scores = Scores("a", ("challenge", "play", "throwin"), RATE, curves, rng.random((300, 3, 2)) / 8)
    parts, found = [scores.between(at / RATE, (at + rows) / RATE) for at in range(0, 300, rows)], []
    given_parts = iter(parts)
    for events in follow_events(given_parts, 0.05):
        reached = parts[-given_parts.__length_hint__() - 1].end
        assert (reached - events.table["time"]).max() < 1.6 + rows / RATE
        found.append(events)
    followed, whole = Events.concat(found).sorted().table, events_of(scores, 0.05).table
    assert followed["event"].tolist() == whole["event"].tolist()
    np.testing.assert_allclose(followed[["time", "score", "x"]], whole[["time", "score", "x"]])
