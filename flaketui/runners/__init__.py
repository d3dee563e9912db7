"""Test runners: the plugin and the reporter that flaketui gives them, and running them."""
