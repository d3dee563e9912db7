"""Loading the database as the project sees it, and choosing a window and tests from it."""
