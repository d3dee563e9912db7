"""Has pytest carry out the trials of a hunt. It needs only pytest, and Python 3.8 or later.

The tests are collected once, and each trial runs in a fork of that untouched process.
"""
