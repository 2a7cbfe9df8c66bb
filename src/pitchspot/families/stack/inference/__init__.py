"""Running stack models."""
