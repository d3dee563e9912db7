"""python -m benchmarks.hunts [PART[:TEXT]]...

TEXT picks the tests whose names hold it. Two parts run at a time.
"""

import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.hunts import causes, peers, real

# The longest is first, so that the others run beside it.
PARTS = {
    "planted": causes.planted,
    "real": lambda scratch, only: real.score(real.KNOWN, scratch, only),
    "unseen": lambda scratch, only: real.score(real.UNSEEN, scratch, only),
    "pollution": lambda scratch, _: peers.pollution(scratch),
    "bisect": lambda scratch, _: peers.bisection(scratch),
}


def run(wanted):
    part, _, only = wanted.partition(":")
    # Short, because Chromium's sockets go there and their paths have a limit.
    with tempfile.TemporaryDirectory(prefix="h") as scratch:
        totals = PARTS[part](Path(scratch), only)
    figures = ", ".join(f"{name}: {number:g}" for name, number in totals.items())
    print(f"== {part}: {figures}", flush=True)


warnings.simplefilter("ignore", RuntimeWarning)  # git-bayesect takes the logarithm of 0.
with ThreadPoolExecutor(2) as pool:
    list(pool.map(run, sys.argv[1:] or PARTS))
