"""The page that an analyst checks events in, and the clips that they take away."""
