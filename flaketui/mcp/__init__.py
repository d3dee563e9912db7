"""An MCP server that gives coding agents read-only access to the views."""
