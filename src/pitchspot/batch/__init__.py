"""Running a scorer over many videos: segments, saved work, the budget and the output. No model is here."""
