"""A fresh job's pull of 30 days, 5,000 tests in 600 runs, beside importing the same reports."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.speed import data
from benchmarks.speed.__main__ import row
from benchmarks.speed.measuring import TURNS, flaketui, in_turns

RUNS, TESTS = 600, 5000


def main(folder: Path) -> None:
    reports = data.junit_reports(folder / "reports", RUNS, TESTS)
    first, scratch, remote = folder / "first.db", folder / "scratch.db", folder / "remote"
    empty = partial(scratch.unlink, missing_ok=True)
    flaketui("import", reports, "--db", first)()
    print(f"The first push: {flaketui('push', remote, '--db', first)()}")
    size = sum(each.stat().st_size for each in remote.rglob("*.parquet"))
    print(f"The remote: {size / 2**20:.0f} MB, {size / RUNS / TESTS:.1f} bytes a result")
    pull = ("pull", remote, "--since", "all", "--db", scratch)
    imported, pulled, again = in_turns(
        flaketui("import", reports, "--db", scratch, before=empty),
        flaketui(*pull, before=empty),
        flaketui(*pull),
        turns=min(TURNS, 3),
    )
    row("A fresh pull, to importing the same JUnit reports", pulled, imported, 1)
    row("A pull with nothing new, to the fresh one", again, pulled, 0.05)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as temporary:
        main(Path(temporary))
