"""Which test a name stands for: steady names, renames, and stand-ins for failed hooks."""
