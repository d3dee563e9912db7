"""Reports in the shape of Playwright's own nightly runs, made from the real runner's failures.

That shape is 4,900 tests with long names, 9% of them failing with a message, a code frame and a
stack, and attachments that are listed but absent.
"""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.speed.data import START
from flaketui.times import DAY, iso

_HERE = Path(__file__).parent
_MODULES = _HERE.parents[1] / "tests" / "real" / "node_modules"
_WORDS = "page frame request locator dialog route worker context click navigate wait emit reload"
BROKEN, FLAKY, TESTS_A_FILE, WORKERS = 0.085, 0.008, 25, 4


def real_report(path: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [_MODULES / ".bin" / "playwright", "test", "--output", Path(scratch, "test-results")],
            cwd=_HERE / "failing",
            env=os.environ
            | {"NODE_PATH": str(_MODULES), "CHROMIUM": shutil.which("chromium") or ""},
            capture_output=True,
            text=True,
        )
    path.write_text(done.stdout.replace(scratch, "/home/runner/work/shop/shop"))
    return path


def reports(folder: Path, template: Path, nights: int, browsers: str, tests: int = 4900) -> Path:
    folder.mkdir()
    real = json.loads(template.read_text())
    passing, *failing = (json.dumps(each) for each in real["suites"][0]["specs"])
    for browser in browsers.split():
        for night in range(nights):
            start = START + night * DAY
            files = [
                {"title": _file(first), "file": _file(first), "line": 0, "column": 0, "specs": [
                    _spec(number, browser, night, passing, failing)
                    for number in range(first, min(first + TESTS_A_FILE, tests))
                ]}
                for first in range(0, tests, TESTS_A_FILE)
            ]  # fmt: skip
            commit = {"hash": Random(night).randbytes(20).hex(), "branch": "main"}
            config = real["config"] | {"metadata": {"gitCommit": commit}, "workers": WORKERS}
            stats = {"startTime": iso(start), "duration": tests * 1000 // WORKERS}
            report = real | {"config": config, "suites": files, "stats": stats}
            (folder / f"{night}-{browser}.json").write_text(json.dumps(report, indent=2))
    return folder


def _file(number: int) -> str:
    random = Random(number // TESTS_A_FILE)
    return f"library/{'-'.join(random.sample(_WORDS.split(), 2))}-{number // TESTS_A_FILE}.spec.ts"


def _spec(
    number: int, browser: str, night: int, passing: str, failing: list[str]
) -> dict[str, Any]:
    own, tonight = Random(f"{number} {browser}"), Random(f"{number} {browser} {night}")
    words = Random(number).sample(_WORDS.split(), 7)
    kind, template, usual_ms = own.random(), own.choice(failing), own.lognormvariate(6, 0.8)
    fails = kind < BROKEN or (kind < BROKEN + FLAKY and tonight.random() < 0.4)
    text = (
        (template if fails else passing)
        .replace("SUBJECT", f"{words[0]}{number}")
        .replace("template.spec.js", _file(number))
        .replace("test-results/template", f"test-results/{_file(number)[8:-8]}-{number:x}")
        # A port differs from night to night, and makes each such message a new one.
        .replace("45678", str(tonight.randrange(30000, 60000)))
    )
    spec = json.loads(text) | {
        "title": f"should {' '.join(words)} ({number})",
        "line": number % 400,
    }
    (test,) = spec["tests"]
    test |= {"projectName": browser, "projectId": browser}
    test["results"][0] |= {
        "duration": round(usual_ms * tonight.uniform(0.8, 1.3)),
        "workerIndex": number // TESTS_A_FILE % WORKERS,
        "startTime": iso(START + night * DAY + number * 250 + tonight.randrange(1, 200)),
    }
    return spec
