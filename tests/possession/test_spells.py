import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.events import Events
from pitchspot.possession.spells import possession


def events(*rows):
    """From (time, class, team), then optionally outcome and end_time."""
    whole = [(*row, *("", math.nan)[len(row) - 3 :]) for row in rows]
    return Events.from_rows(("m", time, event, 1, None, None, *rest) for time, event, *rest in whole)


def spells(*rows):
    return list(possession(events(*rows))[["team", "start", "end"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("play", "a", "complete", 1), (4, "play", "a"), [("a", 0, 4)]),
        (("Pass", "a"), (4, "shot", "a"), [("a", 0, 4)]),
        (("HIGH PASS", "a"), (4, "CROSS", "a"), [("a", 0, 4)]),
        (("play", "a", "lost", 1), (4, "play", "b"), [("a", 0, 1), ("b", 1, 4)]),
        (("play", "a", "complete", 2), (4, "play", "b"), [("a", 0, 3), ("b", 3, 4)]),
        (("play", "a"), (4, "play", "b"), [("a", 0, 2), ("b", 2, 4)]),
        (("play", "a", "lost", 2), (4, "play", "a"), [("a", 0, 2), ("a", 3, 4)]),
        (("play", "a", "lost", 1), (4, "throwin", "b"), [("a", 0, 1)]),
        (("play", "a", "complete", 1), (40, "play", "a"), [("a", 0, 1)]),
        (("play", "a", "complete", 1), (4, "play", ""), [("a", 0, 4)]),
        (("play", "a", "complete", 9), (4, "play", "a"), [("a", 0, 4)]),
        (("play", ""), (4, "play", ""), []),
        (("shot", "a"), (4, "play", "b"), []),
        (("challenge", "a"), (4, "play", "a"), []),
    ],
)
def test_who_has_the_ball_between_two_events(first, second, expected):
    assert spells((0, *first), second) == expected


def test_videos_are_apart_and_no_events_give_no_spells():
    table = events((0, "play", "a"), (4, "play", "a")).table.assign(video_id=["m", "n"])
    assert possession(Events(table)).empty and possession(Events()).empty


@given(
    st.lists(
        st.tuples(
            st.integers(0, 60),
            st.sampled_from(["play", "play", "shot", "throwin", "challenge"]),
            st.sampled_from(["a", "b", ""]),
            st.sampled_from(["complete", "lost", ""]),
            st.just(math.nan) | st.integers(0, 70),
        ),
        max_size=20,
    )
)
def test_spells_never_overlap_and_do_not_depend_on_a_team_s_name(rows):
    found = spells(*rows)
    edges = [edge for _, start, end in found for edge in (start, end)]
    assert edges == sorted(edges) and all(start < end for _, start, end in found)
    other = {"a": "b", "b": "a", "": ""}
    swapped = spells(*((time, event, other[team], *rest) for time, event, team, *rest in rows))
    assert swapped == [(other[team], *span) for team, *span in found]
