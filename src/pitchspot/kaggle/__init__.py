"""Kaggle: the offline bundle, the mounted inputs and the submission."""
