"""From frames to scores, for any model family: one decoding pass, and the blend."""
