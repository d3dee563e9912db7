"""`make bench`. Give a folder to keep the generated data for the next run."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import data
from flaketui.times import DAY

_TURNS = 5
_ACTIONS = {
    "Cursor move": "j j j j j k k k k k",
    "Filter keystroke": "slash c a s e underscore 1 2 escape",
    "Sort": "s s s s s",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"


Job = Callable[[], Cost]


def cost(*command: object, before: Callable[[], object] = lambda: None) -> Cost:
    """A whole process's CPU time and peak memory."""
    before()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read(999))


def flaketui(*arguments: object, **options) -> Job:
    return partial(cost, sys.executable, "-m", "flaketui", *arguments, **options)


def probe(*arguments: object) -> Job:
    return partial(cost, sys.executable, "-m", "benchmarks.speed.probes", *arguments)


def in_turns(*jobs: Job, turns: int = _TURNS) -> list[list[Cost]]:
    """So that a slow minute on the machine falls on all of them alike."""
    return list(map(list, zip(*([job() for job in jobs] for _ in range(turns)), strict=True)))


def at(moment: str, costs: list[Cost]) -> list[Cost]:
    return [each._replace(seconds=json.loads(each.output)[moment]) for each in costs]


def row(work: str, ours: list[Cost], baseline: list[Cost], target: float) -> None:
    ratio = min(ours).seconds / min(baseline).seconds
    verdict = f"{target:.2g}{'' if ratio <= target else ', missed'}"
    print(f"| {work} | {min(ours)} | {min(baseline)} | {ratio:.2f} | {verdict} |", flush=True)


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder / "scratch.db"

    def made(self, name: str, make: Callable[..., Path], *arguments: object) -> Path:
        if not (self.folder / name).exists():
            # Elsewhere, since a child's peak memory starts at this process's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(make, self.folder / name, *arguments).result()
        return self.folder / name

    def fresh_import(self, reports: Path) -> Job:
        empty = partial(self.scratch.unlink, missing_ok=True)
        return flaketui("import", reports, "--db", self.scratch, before=empty)

    @property
    def ten_million(self) -> Path:
        return self.made("ten-million.db", data.database, 5000, 2000, 0.01)

    def importing(self) -> None:
        xml = self.made("junit", data.junit_reports, 100, 2000)
        reports = self.made("playwright", data.playwright_reports, 100, 2000)
        runs = [{"commit": each.stem, "reports": [str(each)]} for each in xml.iterdir()]
        (manifest := self.folder / "manifest.json").write_text(json.dumps({"runs": runs}))
        first, again, bare, peer, playwright, loads, tenfold = in_turns(
            self.fresh_import(xml),
            flaketui("import", xml, "--db", self.scratch),
            probe("parse_xml", xml),
            partial(
                cost, Path(sys.executable).with_name("flakeguard"), "scan", "--manifest", manifest
            ),
            self.fresh_import(reports),
            probe("parse_json", reports),
            self.fresh_import(self.made("junit-tenfold", data.junit_reports, 1000, 2000)),
        )
        row("Import 200,000 JUnit results, to `ElementTree.parse`", first, bare, 3)
        row("The same, to `flakeguard scan --manifest`", first, peer, 0.5)
        row("As Playwright JSON, to `json.loads`", playwright, loads, 2)
        row("Ten times as many files, to the first", tenfold, first, 11)
        row("The same folder again, to the first", again, first, 1 / 3)

    def adding(self) -> None:
        run = self.made("one-run", data.junit_reports, 1, 5000, data.START + 91 * DAY)
        none = self.made("empty.db", data.database, 0, 0, 0)
        jobs = (
            flaketui(
                "import", run, "--db", self.scratch, before=partial(shutil.copy, db, self.scratch)
            )
            for db in (self.ten_million, none)
        )
        row("One run onto 10 million results, to onto none", *in_turns(*jobs), 1.5)

    def exploring(self) -> None:
        empty, ours = in_turns(probe("empty_app"), probe("explorer", self.ten_million))
        empty = at("first", empty)
        row("First paint on 10 million, to an empty Textual app", at("first", ours), empty, 1.3)
        row("The filled leaderboard, to the same", at("filled", ours), empty, 2.5)
        sizes = [self.made(f"{n}-tests.db", data.database, n, 60, 0.01) for n in (500, 50_000)]
        few, many = in_turns(*(probe("explorer", db, *_ACTIONS.values()) for db in sizes))
        for name, keys in _ACTIONS.items():
            row(f"{name} at 50,000 tests, to at 500", at(keys, many), at(keys, few), 2)

    def exporting(self) -> None:
        sizes = [self.made(f"{n}-runs.db", data.database, 5000, n, 0.002) for n in (2000, 20)]
        jobs = (flaketui("export", "tests", "--limit", 50, "--db", db) for db in sizes)
        row("`export tests --limit 50` on 10 million, to on 100,000", *in_turns(*jobs), 2)

    def sizes(self) -> None:
        print(f"\nFile size: {self.ten_million.stat().st_size / 10**7:.1f} bytes a result")
        huge = self.fresh_import(self.made("huge.xml", data.huge_junit, 500))()
        print(f"A 500 MB JUnit file: {huge}")
        report = self.folder / "report.html"
        took = flaketui("export", "-o", report, "--db", self.ten_million)()
        print(f"The HTML report of 5,000 tests: {report.stat().st_size / 10**6:.1f} MB in {took}")
        for since in ("1d", "10d"):
            flags = "--format", "jsonl", "-o", os.devnull, "--since", since
            streamed = flaketui("export", "results", *flags, "--db", self.ten_million)()
            print(f"`export results --format jsonl --since {since}`: {streamed}")


def main(folder: Path, parts: list[str]) -> None:
    compileall.compile_dir(Path(__file__).parents[2] / "flaketui", quiet=1)  # as pip does
    folder.mkdir(parents=True, exist_ok=True)
    print("| Work | flaketui | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for part in parts or ("importing", "adding", "exploring", "exporting", "sizes"):
        getattr(Bench(folder.resolve()), part)()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch), sys.argv[2:])
