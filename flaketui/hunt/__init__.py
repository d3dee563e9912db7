"""Making a flake fail on demand, proving its fix, and finding the commit that brought it."""
