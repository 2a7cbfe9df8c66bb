"""One page for the coach: the figures of a match, its momentum, and its shots and moves in pictures."""
