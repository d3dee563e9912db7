"""The state that the tests share. The benchmark sets FIXED to mend every planted flake."""

FIXED = False
settings = {"fine": 10, "strict": False, "limit": 3, "language": "en"}
members = []
catalogue = {}
