"""The views, for agents."""
