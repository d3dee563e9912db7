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
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import data
from flaketui.times import DAY

_TRIES = 3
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
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"

    def at(self, moment: str) -> "Cost":
        return self._replace(seconds=json.loads(self.output)[moment])


def cost(
    *command: object, before: Callable[[], object] = lambda: None, tries: int = _TRIES
) -> Cost:
    """A whole process's CPU time and peak memory: the least of a few."""
    costs = []
    for _ in range(tries):
        before()
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            output.seek(0), errors.seek(0)
            if process.returncode:
                sys.exit(errors.read())
            costs.append(
                Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read(999))
            )
    return min(costs)


def flaketui(*arguments: object, **options) -> Cost:
    return cost(sys.executable, "-m", "flaketui", *arguments, **options)


def probe(*arguments: object) -> Cost:
    return cost(sys.executable, "-m", "benchmarks.speed.probes", *arguments)


def row(work: str, ours: Cost, baseline: Cost, target: float) -> None:
    ratio = ours.seconds / baseline.seconds
    met = "" if ratio <= target else ", missed"
    print(f"| {work} | {ours} | {baseline} | {ratio:.2f} | {target:.2g}{met} |", flush=True)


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

    def fresh_import(self, reports: Path, **options) -> Cost:
        def before() -> None:
            self.scratch.unlink(missing_ok=True)

        return flaketui("import", reports, "--db", self.scratch, before=before, **options)

    @property
    def ten_million(self) -> Path:
        return self.made("ten-million.db", data.database, 5000, 2000, 0.01)

    def importing(self) -> None:
        xml = self.made("junit", data.junit_reports, 100, 2000)
        first = self.fresh_import(xml)
        again = flaketui("import", xml, "--db", self.scratch)
        row(
            "Import 200,000 JUnit results, to `ElementTree.parse`",
            first,
            probe("parse_xml", xml),
            3,
        )
        runs = [{"commit": each.stem, "reports": [str(each)]} for each in xml.iterdir()]
        (manifest := self.folder / "manifest.json").write_text(json.dumps({"runs": runs}))
        peer = cost(Path(sys.executable).with_name("flakeguard"), "scan", "--manifest", manifest)
        row("The same, to `flakeguard scan --manifest`", first, peer, 0.5)
        reports = self.made("playwright", data.playwright_reports, 100, 2000)
        bare = probe("parse_json", reports)
        row("As Playwright JSON, to `json.loads`", self.fresh_import(reports), bare, 2)
        many = self.made("junit-tenfold", data.junit_reports, 1000, 2000)
        row("Ten times as many files, to the first", self.fresh_import(many, tries=1), first, 11)
        row("The same folder again, to the first", again, first, 1 / 3)

    def adding(self) -> None:
        run = self.made("one-run", data.junit_reports, 1, 5000, data.START + 91 * DAY)
        onto_many = flaketui(
            "import", run, "--db", self.scratch,
            before=lambda: shutil.copy(self.ten_million, self.scratch),
        )  # fmt: skip
        row("One run onto 10 million results, to onto none", onto_many, self.fresh_import(run), 1.5)

    def exploring(self) -> None:
        empty, ours = probe("empty_app").at("first"), probe("explorer", self.ten_million)
        row("First paint on 10 million, to an empty Textual app", ours.at("first"), empty, 1.3)
        row("The filled leaderboard, to the same", ours.at("filled"), empty, 2.5)
        few, many = (
            probe("explorer", self.made(f"{tests}-tests.db", data.database, tests, 60, 0.01),
                  *_ACTIONS.values())
            for tests in (500, 50_000)
        )  # fmt: skip
        for name, keys in _ACTIONS.items():
            row(f"{name} at 50,000 tests, to at 500", many.at(keys), few.at(keys), 2)

    def exporting(self) -> None:
        few, many = (
            flaketui("export", "tests", "--limit", 50, "--db", db)
            for runs in (20, 2000)
            for db in [self.made(f"{runs}-runs.db", data.database, 5000, runs, 0.002)]
        )
        row("`export tests --limit 50` on 10 million, to on 100,000", many, few, 2)

    def sizes(self) -> None:
        print(f"\nFile size: {self.ten_million.stat().st_size / 10**7:.1f} bytes a result")
        huge = self.fresh_import(self.made("huge.xml", data.huge_junit, 500), tries=1)
        print(f"A 500 MB JUnit file: {huge}")
        report = self.folder / "report.html"
        took = flaketui("export", "-o", report, "--db", self.ten_million, tries=1)
        print(f"The HTML report of 5,000 tests: {report.stat().st_size / 10**6:.1f} MB in {took}")
        for since in ("1d", "10d"):
            flags = "--format", "jsonl", "-o", os.devnull, "--since", since
            streamed = flaketui("export", "results", *flags, "--db", self.ten_million, tries=1)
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
