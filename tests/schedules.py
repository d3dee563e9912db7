"""Histories of a suite whose tests run in a different order each time."""

import json
from pathlib import Path
from random import Random

from flaketui.times import DAY, HOUR
from tests.reports import START, write

_OTHERS = [f"test_other_{number}" for number in range(12)]


def write_history(fails, runs=40, victims=("test_total",), seed=1):
    """Logs of the pytest plugin: shuffled, at several hours, and with one worker or two.

    `fails` is given what a test can meet: `before`, `beside`, `hour`, `seed`, `workers`, `shard`.
    """
    random = Random(seed)
    for run in range(runs):
        hour, workers = random.choice([3, 9, 14, 23]), random.choice([1, 2])
        parameters = {
            "seed": random.randrange(4),
            "workers": workers,
            "shard": random.randrange(1, 4),
        }
        start = START // DAY * DAY + run // 2 * DAY + hour * HOUR + run % 2 * HOUR // 2
        names = [*victims, "test_switch_currency", *_OTHERS]
        random.shuffle(names)
        lines = [{
            "flaketuiPytest": 1, "start": start, "runId": str(run), "os": "linux", "host": "ci", "variables": {},
            "git": {"commit": f"{run + 1:012x}", "branch": "main"}, "parameters": {k: str(v) for k, v in parameters.items()},
        }]  # fmt: skip
        for index, name in enumerate(names):
            turn, worker = divmod(index, workers)
            together = names[turn * workers : (turn + 1) * workers]
            met = {
                "before": names[worker:index:workers],
                "beside": together,
                "hour": hour,
                "random": random,
                **parameters,
            }
            line = {
                "classname": "test_shop",
                "name": name,
                "duration": 900,
                "worker": worker,
                "start": start + turn * 1000,
                "at": start + 60_000,
            }
            if name in victims and fails(met):
                lines.append(line | {"status": "failed", "rawStatus": "rerun", "message": "boom"})
            lines.append(line | {"status": "passed"})
        write(f"logs/{run}.jsonl", "".join(f"{json.dumps(each)}\n" for each in lines))
    return Path("logs")
