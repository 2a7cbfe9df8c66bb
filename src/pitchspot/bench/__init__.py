"""Measuring speed beside the plain pipeline, and what the fast paths cost in accuracy."""
