"""Where history is fetched from and sent to."""
