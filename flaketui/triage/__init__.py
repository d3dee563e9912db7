"""Judging a run's failures: whether each is new, its likely cause, and whether to quarantine."""
