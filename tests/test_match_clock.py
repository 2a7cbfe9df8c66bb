"""The halves of a video, from the options or from the events' own columns."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from match_days import DAYS, KICK_OFF

from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.match_clock import MatchClock


def passes(times, score=1.0):
    return Events.from_rows(("match", time, "play", score) for time in times)


def readings(clock, events):
    return clock.stamped(events).table[["half", "match_clock"]].to_numpy().tolist()


@pytest.mark.parametrize("day", DAYS)
def test_the_first_half_ends_where_play_does(day):
    times, second, end = DAYS[day]
    first = MatchClock(passes(times), KICK_OFF, second, 7200).periods[0]
    assert first.span == (KICK_OFF, end)


def test_weak_events_do_not_fill_the_pause_at_half_time():
    times, second, end = DAYS["warm-up"]
    events = Events.concat([passes(times), passes(range(0, 7000, 20), 0.1)])
    assert MatchClock(events, KICK_OFF, second, 7200).periods[0].span.end == end


def test_each_event_gets_its_half_and_clock_and_the_interval_gets_none():
    events = passes([30, 100, 2760.5, 2900, 3300, 4000, 6700])
    assert readings(MatchClock(events, "1:00-49:00", "1:05:00"), events) == [
        ["", ""],
        ["1", "0:40"],
        ["1", "45+0:00"],
        ["1", "45+2:20"],
        ["", ""],
        ["2", "46:40"],
        ["2", "90+1:40"],
    ]


def test_one_kick_off_gives_no_clock_to_the_other_half():
    times, second, end = DAYS["warm-up"]
    events = passes(times)
    only_first = MatchClock(events, KICK_OFF, None, 7200)
    assert [(one.title, one.span) for one in only_first.periods] == [
        ("1st half", (KICK_OFF, end)),
        ("After 1st half", (end, 7200)),
    ]
    assert readings(only_first, passes([6000])) == [["", ""]]
    assert readings(MatchClock(events, None, second, 7200), passes([100, 3901])) == [["", ""], ["2", "45:01"]]


def test_an_earlier_release_s_one_long_half_is_cut_at_half_time():
    times, _, end = DAYS["warm-up"]
    clocks = [
        f"45+{(t - 2760) // 60}:{t % 60:02}" if t >= 2760 else f"{t // 60 - 1}:{t % 60:02}" for t in times
    ]
    events = Events(passes(times).table.assign(half="1", match_clock=clocks))
    assert MatchClock(events, duration=7200).periods[0].span == (KICK_OFF, end)


@given(st.integers(0, 1000), st.floats(0, 300), st.floats(2000, 3000), st.floats(0, 1000), st.booleans())
def test_the_columns_give_the_same_clock_again(seed, start, length, interval, ended):
    events = passes(np.random.default_rng(seed).uniform(0, 7200, 60).round(3))
    clock = MatchClock(events, (start, start + length) if ended else start, start + length + interval, 7200)
    stamped = clock.stamped(events)
    assert readings(MatchClock(stamped, duration=7200), events) == readings(clock, events)


def test_the_columns_are_read_as_a_spreadsheet_saves_them():
    table = passes([65, 3950]).table.assign(**{"Half": [1.0, 2.0], "Match Clock": ["00:05", "45:50:00"]})
    assert [half.span.start for half in MatchClock(Events(table)).halves] == [60, 3900]


def test_events_without_halves_gain_no_columns():
    events = passes([5])
    assert MatchClock(events).stamped(events).extra_columns == []


@pytest.mark.parametrize(
    "halves", [("20-10", None), (None, "2:00"), ("1-30", "20"), (20, 20), ("soon", None)]
)
def test_halves_that_cannot_be_are_refused(halves):
    with pytest.raises(UsageError):
        MatchClock(passes([5]), *halves, duration=100)


def test_halves_are_those_of_one_video():
    with pytest.raises(UsageError, match="--video-id"):
        MatchClock(Events.from_rows([("a", 1, "play"), ("b", 1, "play")]), 0)
