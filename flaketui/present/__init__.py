"""Wording, glyphs and layout, shared by the explorer and the exports.

Everything here is `rich.text.Text` built from plain strings, so report text is never markup.
Styles are the names in `styles.py`.
"""
