from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.errors import UsageError
from pitchspot.times import format_duration, format_time, parse_duration, parse_time


@pytest.mark.parametrize(
    "text",
    [
        754.1,
        timedelta(seconds=754.1),
        "754,1",
        "12'34.1''",
        "754.1",
        " 12:34.1",
        "0:12:34,100",
        "12m34.1s",
        "12 min 34.1 s",
        "754.1S",
    ],
)
def test_spellings_of_one_time(text):
    assert parse_time(text) == 754.1


@pytest.mark.parametrize(
    "text", [None, True, -1, "", "soon", "-1", "nan", "inf", "12:75", "1:75:00", "1:2:3:4", "1,234"]
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(UsageError, match="is not a time"):
        parse_time(text)


def test_durations():
    assert [parse_duration(text) for text in ("90s", "20m", "8h30m", "1.5h", "45")] == [
        90,
        1200,
        30600,
        5400,
        45,
    ]
    assert [format_duration(seconds) for seconds in (42, 125, 30600)] == ["42s", "2m05s", "8h30m"]
    for text in ("0s", "8:30", "8h30"):
        with pytest.raises(UsageError, match="is not a duration"):
            parse_duration(text)


@given(st.floats(0, 20000))
def test_a_formatted_time_reads_back(seconds):
    assert parse_time(format_time(seconds)) == pytest.approx(seconds, abs=0.00501)
