"""From files to the store: finding reports, learning their facts, grouping them into runs."""
