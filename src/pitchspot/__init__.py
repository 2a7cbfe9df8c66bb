"""Find the moment of every pass, throw-in and challenge in football video."""
