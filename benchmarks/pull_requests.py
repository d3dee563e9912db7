"""Holds triage against hindsight on the pull-request builds of Apache Ozone.

Each build is triaged while it is the newest. Any status but `new` excuses a failure. The labels are
model-labelled, by rules that look at outcomes alone, and a failure that none settles is left out.
"""

import json
import lzma
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from flaketui.analysis.signatures import signature_of
from flaketui.history.history import History
from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import DAY, iso, parse_time
from flaketui.triage.failures import select_run, triage
from flaketui.workspace.project import Project

TRUNK = "trunk"
MEASURES = {
    "real failures excused": 0.05,
    "first real failures excused": 0.10,
    "real builds wholly excused": 0.05,
    "flakes called new": 0.15,
    "broken tests called new": 0.03,
}
"""With the most that each may be."""


@dataclass(eq=False)
class Build:
    number: int
    commit: str
    branch: str
    at: int
    passed: list[int]
    errors: dict[int, str]
    """By failed test."""


def load(history: Path) -> tuple[list[list[str]], list[Build]]:
    path = history / "ozone-pull-requests" / "builds.json.xz"
    table = json.loads(lzma.decompress(path.read_bytes()))
    builds = []
    for number, each in enumerate(table["builds"]):
        errors = {test: table["errors"][error] for test, error in each["failed"]}
        builds.append(
            Build(number, each["commit"], each["branch"], each["at"], each["passed"], errors)
        )
    return table["tests"], builds


def label(build: Build, test: int, ran: list[Build]) -> str | None:
    """`ran` are all the builds that ran the test, later ones too."""
    if any(each.commit == build.commit and test not in each.errors for each in ran):
        return "flake"
    others = [each for each in ran if each.branch != build.branch]
    if _is_broken_everywhere(build, test, others):
        return "broken"
    own = (each for each in ran if each.branch == build.branch)
    streaks = (list(each) for _, each in groupby(own, lambda each: test in each.errors))
    streak = next(each for each in streaks if build in each)
    meanwhile = [each for each in others if streak[0].at - 14 * DAY < each.at < streak[-1].at]
    rate = (sum(test in each.errors for each in meanwhile) + 0.5) / (len(meanwhile) + 1)
    if len(streak) < 2 or rate ** len(streak) >= 1e-4:
        return None
    recent = [each for each in others if build.at - 30 * DAY < each.at < build.at + DAY]
    if _may_be_inherited(build, test, recent):
        return None
    return "first real" if build is streak[0] else "real"


def _is_broken_everywhere(build: Build, test: int, others: list[Build]) -> bool:
    """The trunk failed it just before and just after, as did most builds within a day."""
    before = [each for each in others if each.branch == TRUNK and each.at < build.at]
    after = [each for each in others if each.branch == TRUNK and each.at > build.at]
    if not (before and after and test in before[-1].errors and test in after[0].errors):
        return False
    near = [each for each in others if abs(each.at - build.at) < DAY]
    return sum(test in each.errors for each in near) >= 0.8 * len(near)


def _may_be_inherited(build: Build, test: int, recent: list[Build]) -> bool:
    """The branch may have been cut from a trunk that failed the test."""

    def red_streaks(builds: list[Build]) -> list[list[Build]]:
        return [list(each) for red, each in groupby(builds, lambda e: test in e.errors) if red]

    trunk = [each for each in recent if each.branch == TRUNK]
    if any(len(each) >= 2 for each in red_streaks(trunk)):
        return True
    fives = (each[at : at + 5] for each in red_streaks(recent) for at in range(len(each) - 4))
    if any(len({each.branch for each in five}) >= 3 for five in fives):
        return True
    failed = build.errors.keys()
    very_red = (each.errors.keys() for each in trunk if len(each.errors) >= 20)
    return any(test in each and len(each & failed) >= 0.6 * len(each | failed) for each in very_red)


def _baselines(build: Build, test: int, ran: list[Build]) -> dict[str, bool]:
    """Whether each simple rule excuses the failure."""
    earlier = [each for each in ran if each.number < build.number and test in each.errors]
    error = signature_of(build.errors[test]).text
    return {
        "failed on the trunk in 7 days": any(
            each.branch == TRUNK and build.at - each.at < 7 * DAY for each in earlier
        ),
        "same error on another branch": any(
            each.branch != build.branch and signature_of(each.errors[test]).text == error
            for each in earlier
        ),
    }


def _import(build: Build, names: list[list[str]], store: Store, folder: Path) -> None:
    def case(test: int) -> str:
        owner, name = map(quoteattr, names[test])
        error = build.errors.get(test)
        failure = "" if error is None else f"<failure>{escape(error)}</failure>"
        return f"<testcase classname={owner} name={name}>{failure}</testcase>"

    cases = "".join(map(case, (*build.passed, *build.errors)))
    path = folder / "junit.xml"
    path.write_text(f'<testsuite timestamp="{iso(build.at)}">{cases}</testsuite>', "utf-8")
    flags = RunMetadata(str(build.number), commit=build.commit, branch=build.branch)
    import_paths(store, [str(path)], ImportOptions(flags, parse_time("2100-01-01"), folder))


def answers(history: Path) -> Iterator[list[tuple[str, dict[str, bool]]]]:
    """For each build, its labelled failures, and whether each rule excused them."""
    names, builds = load(history)
    ran = defaultdict(list)
    for build in builds:
        for test in (*build.passed, *build.errors):
            ran[test].append(build)
    with tempfile.TemporaryDirectory() as folder, Store.temporary() as store:
        source = History(store, Project(Path(folder)))
        for build in builds:
            _import(build, names, store, Path(folder))
            labels = {test: label(build, test, ran[test]) for test in build.errors}
            if build.branch == TRUNK or not set(labels.values()) - {None, "broken"}:
                continue
            rows = triage(*select_run(source, "30d", "", str(build.number)))
            # A test that has moved is shown under its new class.
            by_title = {row.test.title: row for row in rows}
            by_name = {(row.test.file, row.test.title): row for row in rows}
            found = []
            for test, kind in labels.items():
                if kind:
                    row = by_name.get(tuple(names[test])) or by_title[names[test][1]]
                    excused = {"flaketui": row.status != "new"}
                    found.append((kind, excused | _baselines(build, test, ran[test])))
            yield found


def score(history: Path) -> dict[str, dict[str, tuple[int, int]]]:
    """By rule and measure, how many answers were wrong and how many there were."""
    wrong, asked = defaultdict(Counter[str]), Counter[str]()

    def count(measure: str, mistakes: dict[str, bool]) -> None:
        asked[measure] += 1
        for rule, mistaken in mistakes.items():
            wrong[rule][measure] += mistaken

    for failures in answers(history):
        real = [excused for kind, excused in failures if kind in ("real", "first real")]
        if real:
            count("real builds wholly excused", {r: all(e[r] for e in real) for r in real[0]})
        for kind, excused in failures:
            if kind in ("real", "first real"):
                count("real failures excused", excused)
            if kind == "first real":
                count("first real failures excused", excused)
            elif kind in ("flake", "broken"):
                measure = "flakes called new" if kind == "flake" else "broken tests called new"
                count(measure, {rule: not each for rule, each in excused.items()})
    return {rule: {m: (own[m], asked[m]) for m in MEASURES} for rule, own in wrong.items()}


def report(history: Path) -> None:
    for rule, measures in score(history).items():
        print(f"\nOzone's pull requests: {rule}")
        for measure, (wrong, asked) in measures.items():
            print(f"  {measure:<30} {wrong / asked:.3f} ({wrong}/{asked})")
