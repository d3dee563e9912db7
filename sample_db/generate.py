"""Builds the synthetic sample: writes Playwright reports, and imports them as a user would.

Run it with `make sample`.
"""

import hashlib
import json
import random
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flaketui.history import cache
from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import DAY, HOUR, MINUTE, iso, parse_time
from flaketui.workspace.project import Project
from sample_db.catalogue import PARTS, SLOW_SECONDS, TESTS, VERBS

SEED = 7
DAYS = 45
START = parse_time("2026-11-16")
BROWSERS = {
    "linux": ("chromium", "firefox", "webkit"),
    "macos": ("chromium", "webkit"),
    "windows": ("chromium", "firefox"),
}
ROOT = "/srv/shop"
TRACES = Path(__file__).parent / "race"

# The day on which each story turns, with the subject of the commit that turns it.
FLAKE_FIXED, SLOWED, LOGIN_WORSE, REGRESSED, OUTAGE, BAD_PULL_REQUEST = 27, 31, 34, 40, 37, 44
TURNING_COMMITS = {
    FLAKE_FIXED: "Wait for the basket to save before applying a coupon",
    SLOWED: "Render invoices on the server",
    LOGIN_WORSE: "Refresh the session token in the background",
    REGRESSED: "Move search to the new index",
}
SHARING_A_TIMEOUT = [
    *(("catalogue", title) for title in TESTS["catalogue"].split("|")[:8]),
    *(("product", title) for title in TESTS["product"].split("|")[:4]),
]
BACKGROUND_FLAKES = {
    ("wishlist", "reorders by dragging"): (0.07, "toHaveText", "getByRole('listitem').first()"),
    ("admin", "uploads a product photo"): (0.025, "toBeVisible", "getByAltText('Product photo')"),
    ("search", "suggests as you type"): (0.015, "toHaveCount", "getByRole('option')"),
    ("orders", "tracks a parcel"): (0.004, "toContainText", "getByTestId('tracking-status')"),
}
# The first of these flakes only when the second has just run on its worker.
VICTIM, POLLUTER = "reorders by dragging", "sorts by date added"


@dataclass(frozen=True)
class Run:
    day: int
    hour: float
    number: int
    branch: str
    commit: str
    subject: str
    systems: tuple[str, ...]
    outage: bool = False
    slow_backend: bool = False


def runs(rng: random.Random) -> Iterator[Run]:
    number = 4100

    def commit(subject: str | None = None) -> tuple[str, str]:
        return hashlib.sha1(
            rng.randbytes(8)
        ).hexdigest(), subject or f"{rng.choice(VERBS)} {rng.choice(PARTS)}"

    for day in range(DAYS):
        main = commit(TURNING_COMMITS.get(day))
        planned = [(9.0, "main", main, tuple(BROWSERS))]
        if day % 7 < 5:
            planned.append((13.0, "main", commit(), ("linux",)))
            change = commit("Round totals to the nearest cent" if day == BAD_PULL_REQUEST else None)
            branch = "-".join(
                word for word in change[1].lower().split() if word not in ("the", "to")
            )
            planned.append(
                (16.0, "round-totals" if day == BAD_PULL_REQUEST else branch, change, ("linux",))
            )
        if day == OUTAGE:
            planned.insert(2, (14.0, *planned[1][1:]))
        for hour, branch, (sha, subject), systems in planned:
            number += rng.randint(1, 4)
            outage = day == OUTAGE and hour == 13
            yield Run(
                day,
                hour + rng.random() * 0.9,
                number,
                branch,
                sha,
                subject,
                systems,
                outage,
                rng.random() < 0.14,
            )


def failure(run: Run, area: str, title: str, browser: str, rng: random.Random) -> tuple[float, str]:
    """The chance that one attempt fails, and its error."""
    name = area, title
    if run.outage and area in ("account", "admin", "auth", "checkout", "orders"):
        url = f"http://localhost:{rng.randint(40000, 49999)}/{area}"
        return (
            1,
            f"Error: page.goto: net::ERR_CONNECTION_REFUSED at {url}\n"
            f'Call log:\n  - navigating to "{url}", waiting until "load"',
        )
    if name == ("auth", "user login"):
        return 0.65 if run.day >= LOGIN_WORSE else 0.10, (
            "Error: expect(page).toHaveURL(expected) failed\n\nExpected pattern: /dashboard/\n"
            'Received string:  "http://localhost:3000/login?expired=1"\nTimeout: 5000ms'
        )
    if name == ("checkout", "pays by card") and browser == "webkit":
        return (
            0.24,
            "Error: locator.fill: Frame was detached\nCall log:\n"
            "  - waiting for frameLocator('#card').getByLabel('Card number')",
        )
    if name == ("search", "empty query") and run.day >= REGRESSED:
        return 1, assertion(
            "toHaveText", "getByRole('heading')", '"Popular right now"', '"Something went wrong"'
        )
    if name == ("basket", "applies a coupon") and run.day < FLAKE_FIXED:
        return 0.2, assertion("toHaveText", "getByTestId('discount')", '"-$5.00"', '"$0.00"')
    if run.branch == "round-totals" and title in ("shows the total", "adds tax for the region"):
        return 1, assertion("toHaveText", "getByTestId('total')", '"$69.95"', '"$70.00"')
    if name in SHARING_A_TIMEOUT and run.slow_backend:
        locator = f"getByRole('button', {{ name: '{title.split()[-1].capitalize()}' }})"
        if name == SHARING_A_TIMEOUT[0]:
            locator = "getByRole('link', { name: 'Shoes' })"
        return (
            0.11,
            "TimeoutError: locator.click: Timeout 10000ms exceeded.\n"
            f"Call log:\n  - waiting for {locator}",
        )
    if name in BACKGROUND_FLAKES:
        rate, matcher, locator = BACKGROUND_FLAKES[name]
        return (
            rate,
            f"Error: expect(locator).{matcher}() failed\n\nLocator: {locator}\nTimeout: 5000ms",
        )
    return 0, ""


def assertion(matcher: str, locator: str, expected: str, received: str) -> str:
    return (
        f"Error: expect(locator).{matcher}(expected) failed\n\nLocator:  {locator}\n"
        f"Expected: {expected}\nReceived: {received}\nTimeout:  5000ms"
    )


def attempts(
    run: Run, area: str, title: str, line: int, browser: str, rng: random.Random
) -> list[dict[str, Any]]:
    if title == "pays by wallet" and browser == "firefox":
        return [{"status": "skipped", "duration": 0}]
    seconds = SLOW_SECONDS.get(title) or random.Random(title).uniform(0.6, 5)
    if title == "downloads the invoice" and run.day >= SLOWED:
        seconds *= 4
    chance, error = failure(run, area, title, browser, rng)
    results: list[dict[str, Any]] = []
    for _ in range(3):
        duration = round(seconds * rng.uniform(0.9, 1.15) * 100) * 10
        if rng.random() >= chance:
            return [*results, {"status": "passed", "duration": duration}]
        waited = 10_000 if "10000ms" in error else 5000 if "5000ms" in error else 0
        message = f"{error}\n\n    at {ROOT}/tests/{area}.spec.ts:{line + 4}:18"
        results.append(
            {"status": "failed", "duration": duration + waited, "errors": [{"message": message}]}
        )
    return results


def schedule(run: Run, specs: list[dict[str, Any]]) -> None:
    """Each browser's worker runs the tests in order, but the polluter may jump the queue."""
    for worker in range(len(specs[0]["tests"])):
        results = {spec["title"]: spec["tests"][worker]["results"] for spec in specs}
        order, at = list(results), start_of(run)
        if results[VICTIM][0]["status"] == "failed":
            order.remove(POLLUTER)
            order.insert(order.index(VICTIM), POLLUTER)
        for title in order:
            for attempt in results[title]:
                attempt |= {"workerIndex": worker, "startTime": iso(at)}
                at += attempt["duration"] + 1000


def start_of(run: Run) -> int:
    return START + run.day * DAY + round(run.hour * 60) * MINUTE


def report(run: Run, system: str, rng: random.Random) -> dict[str, Any]:
    suites = []
    for area, titles in TESTS.items():
        specs = []
        for index, title in enumerate(titles.split("|")):
            line = 5 + 9 * index
            tests = [
                {"projectName": browser, "results": attempts(run, area, title, line, browser, rng)}
                for browser in BROWSERS[system]
            ]
            specs.append(
                {"title": title, "line": line, "tags": ["smoke"] * (index == 0), "tests": tests}
            )
        if area == "wishlist":
            schedule(run, specs)
        suites.append({"title": f"{area}.spec.ts", "file": f"{area}.spec.ts", "specs": specs})
    metadata = {
        "ci": {"buildHref": f"https://ci.example.com/shop/runs/{run.number}"},
        "gitCommit": {"hash": run.commit, "subject": run.subject, "branch": run.branch},
    }
    return {
        "config": {
            "rootDir": f"{ROOT}/tests",
            "configFile": f"{ROOT}/playwright.config.ts",
            "metadata": metadata,
        },
        "suites": suites,
        "stats": {
            "startTime": iso(start_of(run)),
            "duration": 9 * MINUTE,
        },
    }


def write_artifact(run: Run, system: str, content: dict[str, Any], folder: Path) -> Path:
    """On the last day, the login's flakes have the traces of a real race."""
    path = folder / f"synthetic-{run.number}-{system}.json"
    traced = [
        attempt
        for suite in content["suites"]
        for spec in suite["specs"]
        for test in spec["tests"]
        if run.day == DAYS - 1 and spec["title"] == "user login"
        if {each["status"] for each in test["results"]} == {"failed", "passed"}
        for attempt in test["results"]
    ]
    if not traced:
        path.write_text(json.dumps(content))
        return path
    # From a zip, an import records no path of this machine.
    with zipfile.ZipFile(path.with_suffix(".zip"), "w") as archive:
        for number, attempt in enumerate(traced):
            name = f"test-results/auth-user-login-{number}/trace.zip"
            attempt["attachments"] = [{"name": "trace", "path": f"{ROOT}/{name}"}]
            archive.write(TRACES / f"{attempt['status']}.zip", name)
        archive.writestr(path.name, json.dumps(content))
    return path.with_suffix(".zip")


def build(database: Path) -> None:
    rng = random.Random(SEED)
    database.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder, Store.open(database, create=True) as store:
        later = START + DAYS * DAY + 12 * HOUR
        for run in runs(rng):
            for system in run.systems:
                path = write_artifact(run, system, report(run, system, rng), Path(folder))
                flags = RunMetadata(run_id=str(run.number), os=system)
                import_paths(store, [str(path)], ImportOptions(flags, later, Path(folder)))
        # Commands never write to a database that git tracks, so its cache is filled here.
        selection = Selection.read(History(store, Project(database.parent)), "30d", "")
        cache.save(selection.history, cache.prepare_update(selection))
        store.compact()


if __name__ == "__main__":
    build(Path(__file__).parent / "shop" / "flaketui.db")
