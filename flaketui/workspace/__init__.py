"""The project around the database: its git history, owners and quarantine list."""
