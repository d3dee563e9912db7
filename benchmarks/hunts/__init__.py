"""Hunts, verifies and bisects real and planted flakes, through the installed command."""
