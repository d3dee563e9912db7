"""flaketui reproduce"""

import os
import re
from datetime import datetime
from pathlib import Path, PurePath

import click

from flaketui.cli import hunting, options, say
from flaketui.errors import UsageError
from flaketui.hunt import target
from flaketui.runners import conditions
from flaketui.runners.trials import Batch, Timeout


@click.command("reproduce")
@click.argument("test")
@click.option("--after", multiple=True, metavar="TEST", help="Run this first, in the same process.")
@click.option("--import", "imports", multiple=True, metavar="FILE",
              help="Import this test file first, and run none of its tests.")  # fmt: skip
@click.option("--beside", multiple=True, metavar="TEST", help="Run this on another worker.")
@click.option("--seed", type=int, help="Seed the random generators just before the test.")
@click.option("--hash-seed", type=click.IntRange(0, 2**32 - 1), metavar="INTEGER",
              help="Start Python with this seed, for hashing and `random`.")  # fmt: skip
@click.option("--load", type=click.IntRange(0, 64), default=0, metavar="INTEGER",
              help="Share its CPU with so many busy processes.")  # fmt: skip
@click.option("--clock", metavar="2027-05-31T23:30", help="The local time at which it starts.")
@click.option("--hold", type=click.IntRange(0), default=0, metavar="INTEGER",
              help="Keep the clock still for so many readings.")  # fmt: skip
@click.option("--zone", metavar="Asia/Tokyo", help="The time zone.")
@click.option("--delay", metavar="'GET /path=MS'", help="Hold this request of the page back.")
@click.option("--pause", metavar="FILE:LINE=MS", help="Pause any thread that reaches this line.")
@click.option("--jitter", is_flag=True, help="Pause threads for 1 ms at random lines.")
@click.option("--listing", metavar="[FILE:LINE=]ORDER",
              help="List folders sorted, reversed, or shuffled by a number.")  # fmt: skip
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS",
              help="Fail a pytest test that takes longer, and show its stacks.")  # fmt: skip
@click.option("--times", type=click.IntRange(1), default=1, metavar="INTEGER",
              help="Run it up to so many times, until it fails.")  # fmt: skip
@options.database
@hunting.runner_command
@hunting.project
def command(
    test: str,
    after: tuple[str, ...],
    imports: tuple[str, ...],
    beside: tuple[str, ...],
    seed: int | None,
    hash_seed: int | None,
    load: int,
    clock: str | None,
    hold: int,
    zone: str | None,
    delay: str | None,
    pause: str | None,
    jitter: bool,
    listing: str | None,
    timeout: float | None,
    times: int,
    db: Path | None,
    words: str | None,
    project: str | None,
) -> None:
    """Run TEST under a condition, with the runner's own output and exit code.

    A hunt prints this command where the runner has no option for the condition. Nothing is stored.
    With --clock the test runs in a disposable copy of the project, and otherwise in this folder.

    \b
    Example:
      flaketui reproduce tests/test_due.py::test_due --clock 2027-05-31T23:30
      flaketui reproduce 'cart.spec.ts › shows the total' --delay 'GET /api/cart=400'
    """
    name, _, milliseconds = (delay or "=0").rpartition("=")
    if not milliseconds.isdecimal() or (delay and not name):
        raise UsageError(f"--delay: write {delay!r} as in 'GET /api/cart=400'")
    try:
        clock = clock and datetime.fromisoformat(clock).isoformat(timespec="milliseconds")
    except ValueError:
        raise UsageError(f"--clock: write {clock!r} as in 2027-05-31T23:30") from None
    at_lines = _pause(pause, jitter), _listing(listing)
    request = hunting.request_for(test, db, "24h", words, project)
    # Code that removes old files or rows may remove the present ones once the clock has moved.
    request.in_copy = bool(clock)
    with hunting.running(request, "reproduce", quiet=True) as session:
        runner = session.runner
        cases = list(runner.cases.values())

        def ids(names: tuple[str, ...]) -> tuple[str, ...]:
            found = (target.exactly(e, cases) or target.loosely(e, cases, runner) for e in names)
            return tuple(each.test.test_id for each in found)

        files = tuple(PurePath(each).as_posix() for each in imports)
        setup = conditions.Setup.of(
            *at_lines,
            conditions.Imports(files) if files else None,
            conditions.After(ids(after)) if after else None,
            conditions.Beside(ids(beside)) if beside else None,
            conditions.Seed(seed) if seed is not None else None,
            conditions.HashSeed(hash_seed) if hash_seed is not None else None,
            conditions.Load(load) if load else None,
            conditions.Clock(clock, hold) if clock else None,
            conditions.Zone(zone) if zone else None,
            conditions.Delay(name, int(milliseconds)) if delay else None,
        )
        for each in setup.conditions:
            if each.capability not in runner.capabilities.conditions:
                raise UsageError(f"flaketui cannot vary the {each.capability} for {runner.name}")
        if unknown := set(files) - set(runner.test_files):
            raise UsageError(f"--import: {min(unknown)} is not one of the command's test files")
        limit = Timeout(timeout, timeout) if timeout else None
        for number in range(1, times + 1):
            outcomes = runner.run(Batch([setup], "shown", session.deadline, 0, timeout=limit))
            if any(each.failed for each in outcomes):
                if times > 1:
                    say(f"flaketui: run {number} of up to {times} failed.")
                raise click.exceptions.Exit(runner.exit_code or 1)
    raise click.exceptions.Exit(runner.exit_code)


def _pause(pause: str | None, jitter: bool) -> conditions.Pause | None:
    if not pause:
        return conditions.Pause(at_random=True) if jitter else None
    if not (match := re.fullmatch(r"(.+:\d+)=(\d+)", pause)):
        raise UsageError(f"--pause: write {pause!r} as in app/queue.py:42=20")
    return conditions.Pause(_checked_line("--pause", match[1]), int(match[2]), jitter)


def _listing(listing: str | None) -> conditions.Listing | None:
    if not listing:
        return None
    if not (match := re.fullmatch(r"(?:(.+:\d+)=)?(sorted|reversed|\d+)", listing)):
        raise UsageError(f"--listing: write {listing!r} as sorted, reversed or a number")
    return conditions.Listing(match[2], match[1] and _checked_line("--listing", match[1]))


def _checked_line(option: str, line: str) -> str:
    """A file that does not exist would be no condition at all, and the test would pass."""
    file, _, number = line.rpartition(":")
    if not Path(file).is_file():
        raise UsageError(f"{option}: there is no file {file}: name it from this folder")
    return f"{PurePath(os.path.relpath(file)).as_posix()}:{number}"
