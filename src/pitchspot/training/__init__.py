"""What every family's training shares: labelled data, recipes, a run's folder and the one loop."""
