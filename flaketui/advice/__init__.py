"""A model's explanation, shown only when grounded. Nothing below this layer knows of it."""
