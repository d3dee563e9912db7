"""python -m benchmarks.hunts [PART[:TEXT]]...

TEXT picks the tests whose names hold it.
"""

import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks.hunts import causes, peers, real

PARTS = {
    "real": lambda scratch, only: real.score(real.KNOWN, scratch, only),
    "unseen": lambda scratch, only: real.score(real.UNSEEN, scratch, only),
    "early": lambda scratch, only: causes.planted("early", scratch, only),
    "late": lambda scratch, only: causes.planted("late", scratch, only),
    "pollution": lambda scratch, _: peers.pollution(scratch),
    "bisect": lambda scratch, _: peers.bisection(scratch),
}

warnings.simplefilter("ignore", RuntimeWarning)  # git-bayesect takes the logarithm of 0.
for wanted in sys.argv[1:] or PARTS:
    part, _, only = wanted.partition(":")
    print(f"\n== {part}", flush=True)
    # Short, because Chromium's sockets go there and their paths have a limit.
    with tempfile.TemporaryDirectory(prefix="h") as scratch:
        totals = PARTS[part](Path(scratch), only)
    print(", ".join(f"{name}: {number:g}" for name, number in totals.items()), flush=True)
