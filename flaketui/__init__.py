"""A terminal explorer for flaky tests."""
