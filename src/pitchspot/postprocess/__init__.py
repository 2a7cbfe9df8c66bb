"""From scores to events. `events.events_of` is the one way, for every command."""

MIN_SCORE = 0.01  # as low as a metric needs
DEFAULT_MIN_SCORE = 0.5  # scores are calibrated, so an event above this is more likely true than not
