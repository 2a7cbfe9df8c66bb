"""What follows from the events of a match: who had the ball, and when."""
