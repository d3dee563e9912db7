"""From files to the store: finding reports, learning their metadata, grouping them into runs."""
