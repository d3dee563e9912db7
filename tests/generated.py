"""Seeded nightly histories in two browsers, with the kinds of trouble that real suites mix."""

import random
from pathlib import Path

from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import DAY
from tests.reports import START, case, junit, now

NIGHTS = 24
INCIDENT_ERROR = "Unsupported browser channel in the launch options"
_OWN_ERRORS = ("Timeout 500ms exceeded", "AssertionError: expected 1 to be 2")
_OWN_TESTS, _STRUCK_TESTS = 30, 12


def _marks(rng):
    """One test's nights in one browser."""
    start = rng.randrange(2, NIGHTS)
    end = rng.randrange(start, NIGHTS + 1)

    def now_and_then(mark, rate, nights=NIGHTS):
        return "".join(mark if rng.random() < rate else "." for _ in range(nights))

    shapes = (
        "." * NIGHTS,
        "." * NIGHTS,
        now_and_then("~", 0.2),
        now_and_then("x", 0.25),
        now_and_then("x", 0.8, max(start, 14)).ljust(NIGHTS, "."),
        "x" * NIGHTS,
        ("." * start).ljust(NIGHTS, "x"),
        ("." * start).ljust(end, "x").ljust(NIGHTS, "."),
        ("." * 3).ljust(start, "x").ljust(end, "-").ljust(NIGHTS, "x"),
        (" " * start).ljust(NIGHTS, "x"),
        ("x" * start).ljust(NIGHTS),
    )
    return rng.choice(shapes)


def nightly_history(seed):
    """Writes flaketui.db. Each test has its own trouble in each browser, or shares an incident."""
    rng = random.Random(seed)
    incident = ("." * rng.randrange(10, NIGHTS - 1)).ljust(NIGHTS, "x")
    errors = [rng.choice(_OWN_ERRORS) for _ in range(_OWN_TESTS)] + [INCIDENT_ERROR] * _STRUCK_TESTS
    with Store.open(Path("flaketui.db"), create=True) as store, store.writing():
        for browser, shared in (("chromium", incident), ("firefox", "." * NIGHTS)):
            suite = [_marks(rng) for _ in range(_OWN_TESTS)] + [shared] * _STRUCK_TESTS
            for night in range(NIGHTS):
                cases = [
                    case(f"step {chr(97 + at // 26)}{chr(97 + at % 26)}", marks[night],
                         message=errors[at], classname=f"shop.Part{at % 6}")
                    for at, marks in enumerate(suite)
                    if marks[night] != " "
                ]  # fmt: skip
                path = junit("night.xml", *cases, at=START + night * DAY)
                flags = RunMetadata(
                    run_id=str(night), commit=f"{night:02}" * 20, branch="main", browser=browser
                )
                import_paths(store, [str(path)], ImportOptions(flags, now=now() + 400 * DAY))
