"""From frames to scores, for any model family: decoding once, and blending."""
