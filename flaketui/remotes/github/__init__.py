"""GitHub's REST API: pull-request comments, and Actions runs with their artifacts."""
