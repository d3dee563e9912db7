"""`make bench`. Give a folder to keep the generated data in, and then the parts to run."""

import compileall
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from operator import attrgetter
from pathlib import Path

from benchmarks.speed import data, growth, nightly
from benchmarks.speed.measuring import (
    Cost,
    Job,
    at,
    cost,
    flaketui,
    fresh_import,
    in_turns,
    made,
    probe,
)
from flaketui.times import DAY

_PARTS = ("importing", "nightly", "adding", "exploring", "exporting", "sizes", "growth")
_ACTIONS = {
    "Cursor move": "j j j j j k k k k k",
    "Filter keystroke": "slash c a s e underscore 1 2 escape",
    "Sort": "s s s s s",
}


def row(work: str, ours: list[Cost], baseline: list[Cost], target: float | None = None) -> None:
    ratio = min(ours).seconds / min(baseline).seconds
    verdict = f"{target:.2g}{'' if ratio <= target else ', missed'}" if target else ""
    print(f"| {work} | {min(ours)} | {min(baseline)} | {ratio:.2f} | {verdict} |", flush=True)


def _clear_cache(db: Path) -> None:
    with closing(sqlite3.connect(db)) as sql, sql:
        sql.execute("DELETE FROM cache_state")


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder / "scratch.db"

    def made(self, name: str, make: Callable[..., Path], *arguments: object) -> Path:
        return made(self.folder / name, make, *arguments)

    def fresh_import(self, reports: Path) -> Job:
        return fresh_import(reports, self.scratch)

    def nights(self, nights: int, browsers: str, tests: int = 4900) -> Path:
        template = self.made("real.json", nightly.real_report)
        name = f"{nights}-nights-of-{tests}"
        return self.made(name, nightly.reports, template, nights, browsers, tests)

    @property
    def ten_million(self) -> Path:
        return self.made("ten-million.db", data.database, 5000, 2000, 0.01)

    def importing(self) -> None:
        xml = self.made("junit", data.junit_reports, 100, 2000)
        reports = self.made("playwright", data.playwright_reports, 100, 2000)
        runs = [{"commit": each.stem, "reports": [str(each)]} for each in xml.iterdir()]
        (manifest := self.folder / "manifest.json").write_text(json.dumps({"runs": runs}))
        first, again, bare, peer, playwright, loads, ctrf, tenfold = in_turns(
            self.fresh_import(xml),
            flaketui("import", xml, "--db", self.scratch),
            probe("parse_xml", xml),
            partial(
                cost, Path(sys.executable).with_name("flakeguard"), "scan", "--manifest", manifest
            ),
            self.fresh_import(reports),
            probe("parse_json", reports),
            self.fresh_import(self.made("ctrf", growth.ctrf_reports, growth.Shape(2000, 100))),
            self.fresh_import(self.made("junit-tenfold", data.junit_reports, 1000, 2000)),
        )
        row("Import 200,000 JUnit results, to `ElementTree.parse`", first, bare, 3)
        row("The same, to `flakeguard scan --manifest`", first, peer, 0.5)
        row("As Playwright JSON, to `json.loads`", playwright, loads, 2)
        row("As CTRF, to as JUnit", ctrf, first, 1.5)
        row("Ten times as many files, to the first", tenfold, first, 11)
        row("The same folder again, to the first", again, first, 1 / 3)

    def nightly(self) -> None:
        reports, db = self.nights(30, "chromium firefox"), self.folder / "nightly.db"
        ours, loads = in_turns(fresh_import(reports, db), probe("parse_json", reports))
        row("Import 60 real-shaped Playwright reports, to `json.loads`", ours, loads, 2.5)
        walls = [each._replace(seconds=each.wall) for each in ours]
        row("Its wall time, to its CPU time", walls, [min(ours, key=attrgetter("wall"))], 0.65)
        empty, export, triage, as_json, digest, report = in_turns(
            probe("empty_app"),
            flaketui("export", "--db", db),
            flaketui("triage", "--db", db),
            flaketui("triage", "--format", "json", "--db", db),
            flaketui("export", "digest", "--db", db),
            flaketui("export", "--format", "html", "--db", db),
        )
        row("`export` on them, to an empty Textual app", export, empty, 4)
        row("`triage` on them, to the same", triage, empty, 4)
        row("`triage --format json` on them, to the same", as_json, empty, 3)
        row("The digest on them, to the same", digest, empty, 3)
        row("The HTML report on them, to the same", report, empty, 8)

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
        db = self.ten_million
        empty, cold, ours = in_turns(
            probe("empty_app"),
            partial(probe("explorer", db), before=partial(_clear_cache, db)),
            probe("explorer", db),
        )
        empty = at("first", empty)
        row("First paint on 10 million, to an empty Textual app", at("first", ours), empty, 1.3)
        row("The filled leaderboard, to the same", at("filled", ours), empty, 1.5)
        row("Every key and pane ready, to the same", at("loaded", ours), empty)
        row("The filled leaderboard with nothing cached, to the same", at("filled", cold), empty)
        sizes = [self.made(f"{n}-tests.db", data.database, n, 60, 0.01) for n in (500, 50_000)]
        few, many = in_turns(*(probe("explorer", db, *_ACTIONS.values()) for db in sizes))
        for name, keys in _ACTIONS.items():
            row(f"{name} at 50,000 tests, to at 500", at(keys, many), at(keys, few), 2)

    def exporting(self) -> None:
        sizes = [self.made(f"{n}-runs.db", data.database, 5000, n, 0.002) for n in (2000, 20)]
        jobs = (flaketui("export", "tests", "--limit", 50, "--db", db) for db in sizes)
        row("`export tests --limit 50` on 10 million, to on 100,000", *in_turns(*jobs), 1.5)
        jobs = (
            flaketui("export", "tests", "--limit", 50, "--db", db, before=partial(_clear_cache, db))
            for db in sizes
        )
        row("The same with nothing cached", *in_turns(*jobs))

    def sizes(self) -> None:
        print(f"\nFile size: {self.ten_million.stat().st_size / 10**7:.1f} bytes a result")
        self.fresh_import(self.nights(30, "chromium firefox"))()
        print(f"On real-shaped reports: {self.scratch.stat().st_size / (60 * 4900):.1f} bytes")
        report = self.nights(1, "chromium", 142_000)
        size = sum(each.stat().st_size for each in report.iterdir()) / 10**6
        print(f"A {size:.0f} MB Playwright report: {self.fresh_import(report)()}")
        huge = self.fresh_import(self.made("huge.xml", data.huge_junit, 500))()
        print(f"A 500 MB JUnit file: {huge}")
        report = self.folder / "report.html"
        took = flaketui("export", "-o", report, "--db", self.ten_million)()
        print(f"The HTML report of 5,000 tests: {report.stat().st_size / 10**6:.1f} MB in {took}")
        for since in ("1d", "10d"):
            flags = "--format", "jsonl", "-o", os.devnull, "--since", since
            streamed = flaketui("export", "results", *flags, "--db", self.ten_million)()
            print(f"`export results --format jsonl --since {since}`: {streamed}")

    def growth(self) -> None:
        growth.table(self.folder, os.environ.get("AXES", "").split())


def main(folder: Path, parts: list[str]) -> None:
    compileall.compile_dir(Path(__file__).parents[2] / "flaketui", quiet=1)  # as pip does
    folder.mkdir(parents=True, exist_ok=True)
    print("| Work | flaketui | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for part in parts or _PARTS:
        getattr(Bench(folder.resolve()), part)()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch), sys.argv[2:])
