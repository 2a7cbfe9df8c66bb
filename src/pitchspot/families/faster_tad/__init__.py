"""Faster-TAD, which finds the live moment that a replay shows."""
