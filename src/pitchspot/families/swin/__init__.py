"""Swin video features for Faster-TAD."""
