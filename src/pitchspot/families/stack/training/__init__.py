"""Training stack models."""
