"""From frames to events, for any model family: one decoding pass, the blend, and its peaks."""

DEFAULT_MIN_SCORE = 0.5  # scores are calibrated, so an event above this is more likely true than not
