"""E2E-Spot: a backbone with gate shifts, and a GRU over a clip."""
