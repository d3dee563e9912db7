"""Anonymizing: the terms to remove, their replacements, and a search for any that remain."""
