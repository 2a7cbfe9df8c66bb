"""Whole matches as times of events, for the match clock in Python and in the review page."""

KICK_OFF = 60


def play(start, end):
    return list(range(start, end + 1, 20))


# The events, the second half's kick-off, and where the first half ends.
DAYS = {
    "warm-up": (play(60, 2880) + play(3100, 3700) + play(3900, 6700), 3900, 2890),
    "an injury before 45:00": (play(60, 1000) + play(1300, 2880) + play(3100, 6700), 3900, 2890),
    "no pause to go by": (play(60, 6700), 3900, 3000),
    "interval cut out": (play(60, 5600), 2890, 2890),
    "shots alone": ([100, 900, 2100, 2900, 4000], 3900, 2910),
    "second half not marked": (play(60, 2880) + play(3100, 6700), None, 2890),
    "nothing to go by": (play(60, 5600), None, 2760),
}
