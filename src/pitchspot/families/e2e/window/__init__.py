"""E2E-Spot on a small window that follows the ball, at a steady player size."""
