"""Samples, augmentation and one training loop for every model."""
