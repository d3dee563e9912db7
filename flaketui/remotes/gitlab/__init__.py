"""GitLab's REST API: merge-request comments, and pipelines with their jobs' artifacts."""
