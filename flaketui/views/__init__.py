"""What the faces ask for. A view is defined once, and serves the explorer and every export."""
