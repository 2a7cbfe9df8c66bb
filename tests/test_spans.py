import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.spans import describe_spans, merge_spans, pad_spans, subtract_spans, within

spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted), max_size=6)
BETWEEN = np.arange(-3, 35) + 0.5


def covered(listed):
    return np.array([any(start <= time <= end for start, end in listed) for time in BETWEEN])


@given(spans)
def test_merged_spans_hold_the_same_time_and_lie_apart(listed):
    merged = merge_spans(listed)
    assert (covered(merged) == covered(listed)).all()
    assert (within(listed, BETWEEN) == covered(listed)).all()
    assert (np.diff(np.ravel(merged))[1::2] > 0).all()


@given(spans, spans)
def test_subtracting(listed, removed):
    rest = subtract_spans(listed, removed)
    assert (covered(rest) == covered(listed) & ~covered(removed)).all()
    assert rest == merge_spans(rest)


def test_spans_may_be_endless():
    assert subtract_spans([(0, np.inf)], [(2, 3), (9, np.inf)]) == [(0, 2), (3, 9)]
    assert pad_spans([(0.5, 2), (3.5, np.inf)], 1) == [(0, np.inf)]


def test_a_message_lists_only_the_first_spans():
    assert describe_spans([(62, 64), (2, 3), (3, 4)]) == "0:02.00 to 0:04.00, 1:02.00 to 1:04.00"
    assert describe_spans((n, n + 0.5) for n in range(25)).endswith("0:19.50 and 5 more spans")
