"""Which test a name refers to: names that are stable between runs, renames, and stand-ins for
failed hooks."""
