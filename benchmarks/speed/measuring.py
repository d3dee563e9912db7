"""What a whole process costs, and data that is made once."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

TURNS = int(os.environ.get("TURNS", 5))


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    wall: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"


Job = Callable[[], Cost]


def cost(*command: object, before: Callable[[], object] = lambda: None) -> Cost:
    """A whole process's CPU time and peak memory."""
    before()
    start = time.monotonic()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        seconds, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - start
        return Cost(seconds, usage.ru_maxrss / 1024, output.read(999), wall)


def flaketui(*arguments: object, **options) -> Job:
    return partial(cost, sys.executable, "-m", "flaketui", *arguments, **options)


def probe(*arguments: object) -> Job:
    return partial(cost, sys.executable, "-m", "benchmarks.speed.probes", *arguments)


def in_turns(*jobs: Job, turns: int = TURNS) -> list[list[Cost]]:
    """So that a slow minute on the machine falls on all of them alike."""
    return list(map(list, zip(*([job() for job in jobs] for _ in range(turns)), strict=True)))


def at(moment: str, costs: list[Cost]) -> list[Cost]:
    return [each._replace(seconds=json.loads(each.output)[moment]) for each in costs]


def made(path: Path, make: Callable[..., Path], *arguments: object) -> Path:
    if not path.exists():
        # Elsewhere, since a child's peak memory starts at this process's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make, path, *arguments).result()
    return path


def fresh_import(reports: Path, db: Path, variables: tuple[str, ...] = ()) -> Job:
    command = "env", *variables, sys.executable, "-m", "flaketui", "import", reports, "--db", db
    return partial(cost, *command, before=partial(db.unlink, missing_ok=True))
