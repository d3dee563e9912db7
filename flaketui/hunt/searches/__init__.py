"""A search for each kind of cause. Each gives a `Finding`, or None."""
