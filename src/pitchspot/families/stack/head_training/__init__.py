"""Fitting the players head and the pitch head to a backbone that stays as it is."""
