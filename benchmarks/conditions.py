"""How many purely random flakes get a condition, in shuffled suites on one or two workers."""

import json
import os
import tempfile
from pathlib import Path

from click.testing import CliRunner

from flaketui.cli import main
from tests.schedules import write_history


def alarms(seed: int, rate: float, runs: int) -> tuple[int, int]:
    victims = [f"test_random_{number}" for number in range(200)]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        logs = write_history(lambda met: met["random"].random() < rate, runs, victims, seed)
        CliRunner().invoke(main, ["import", str(logs), "--db", "a.db"], catch_exceptions=False)
        export = ["export", "tests", "--since", "all", "--format", "json", "--db", "a.db"]
        rows = json.loads(CliRunner().invoke(main, export, catch_exceptions=False).stdout)["rows"]
        os.chdir(Path(folder).parent)
    flaky = [row for row in rows if row["flakes"] >= 3]
    return sum(bool(row["conditions"]) for row in flaky), len(flaky)


if __name__ == "__main__":
    settings = [(0.05, 120), (0.1, 60), (0.3, 40), (0.5, 20)]
    counts = [alarms(seed, *each) for seed in range(3) for each in settings]
    wrong, flakes = map(sum, zip(*counts, strict=True))
    print(f"Random flakes with a condition: {wrong} of {flakes:,} ({wrong / flakes:.1%})")
