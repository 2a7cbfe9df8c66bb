"""Networks and their self-describing checkpoints."""
