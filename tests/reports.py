"""Small reports and histories, written from marks: . pass, ~ flaky, x fail, - skip, space absent."""

import io
import json
import time
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import HOUR, iso, parse_time

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
ONE_RUN = FIXTURES / "one-run"
SAMPLE = ROOT / "sample_db" / "shop" / "flaketui.db"
START = parse_time("2026-03-02T09:00:00Z")


def now():
    return time.time_ns() // 10**6


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def case(name, mark=".", seconds=1, message="boom", classname="shop.Test"):
    child = {
        ".": "",
        "~": f'<flakyFailure time="{seconds}">{escape(message)}</flakyFailure>',
        "x": f"<failure>{escape(message)}</failure>",
        "-": "<skipped/>",
    }[mark]
    names = f"classname={quoteattr(classname)} name={quoteattr(name)}"
    return f'<testcase {names} time="{seconds}">{child}</testcase>'


def junit(path, *cases, at=START, **attributes):
    if at:
        attributes["timestamp"] = at if isinstance(at, str) else iso(at)
    listed = " ".join(f"{name}={quoteattr(str(value))}" for name, value in attributes.items())
    return write(path, f"<testsuite {listed}>{''.join(cases)}</testsuite>")


def playwright(
    path, tests, at=START, project="chromium", metadata=None, errors=(), took=100, length=60_000
):
    """`tests` maps a title to its attempts' marks."""
    words = {".": "passed", "x": "failed", "-": "skipped"}
    specs = [
        {
            "title": title,
            "line": 3,
            "tests": [
                {
                    "projectName": project,
                    "results": [
                        {
                            "status": words[mark],
                            "duration": took,
                            "errors": [{"message": "boom"}] * (mark == "x"),
                        }
                        for mark in marks
                    ],
                }
            ],
        }
        for title, marks in tests.items()
    ]
    report = {
        "config": {"rootDir": "/srv/shop/tests", "metadata": metadata or {}},
        "suites": [{"title": "shop.spec.ts", "file": "shop.spec.ts", "specs": specs}],
        "errors": [{"message": each} for each in errors],
        "stats": {"startTime": iso(at), "duration": length},
    }
    return write(path, json.dumps(report))


def history(
    tests,
    commits=None,
    branches=None,
    browser=None,
    seconds=None,
    messages=None,
    step=HOUR,
    db="flaketui.db",
):
    """`tests` maps a title to its marks, one a run. `commits` and `branches` have a letter a run."""
    with Store.open(Path(db), create=True) as store, store.writing():
        for run in range(max(map(len, tests.values()))):
            cases = [
                case(
                    title,
                    marks[run],
                    seconds(title, run) if seconds else 1,
                    messages(title, run) if messages else "boom",
                )
                for title, marks in tests.items()
                if marks[run : run + 1].strip()
            ]
            path = junit("history.xml", *cases, at=START + run * step)
            flags = RunMetadata(
                run_id=str(run),
                commit=commits and commits[run] * 40,
                branch=branches and ("main" if branches[run] == "m" else f"pr-{branches[run]}"),
                browser=browser,
            )
            import_paths(store, [str(path)], ImportOptions(flags, now=now() + 10**4 * HOUR))


def zipped(files, path=None):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    if path:
        Path(path).write_bytes(buffer.getvalue())
    return buffer.getvalue()
