"""The explorer's pages. `registry.py` says which one each view opens with."""
