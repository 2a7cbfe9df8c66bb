"""Places in metres on a 105x68 pitch, from the left goal line and the far touchline."""
