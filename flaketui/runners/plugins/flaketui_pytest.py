"""pytest plugin for flaketui, written by `flaketui init pytest`. It needs only pytest.

It records what JUnit drops: the errors of retried attempts, order, workers, seeds and times. Each
attempt is appended to a file in flaketui-results/ as it ends, so a killed run keeps its finished
tests. At the end the file is imported and deleted, or stays if flaketui is not installed.
FLAKETUI_RUN_ID joins shards and reruns into one run.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import socket
import subprocess
import sys
import time
import unicodedata
import uuid
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

# The only variables that are recorded.
CI_VARIABLES = ["NAMES"]
OUTPUT_END = 100_000
# Set while a session runs, so that sessions which its tests start are not recorded.
ACTIVE = "FLAKETUI_PYTEST_ACTIVE"
# Options of pytest-randomly, pytest-random-order, Hypothesis, pytest-xdist and pytest-split.
PARAMETERS = {
    "randomly_seed": "seed",
    "hypothesis_seed": "hypothesis_seed",
    "numprocesses": "workers",
    "group": "shard",
}

# Tests often replace these.
_now, _open = time.time, open


def pytest_configure(config: Any) -> None:
    # A test that starts Python with a path of its own could not import this module.
    plugins = [each for each in os.environ.get("PYTEST_PLUGINS", "").split(",") if each]
    if __name__ in plugins:
        os.environ["PYTEST_PLUGINS"] = ",".join(each for each in plugins if each != __name__)
    lists_only = any(getattr(config.option, each, 0) for each in ("collectonly", "setuponly"))
    if not (os.environ.get(ACTIVE) or hasattr(config, "workerinput") or lists_only):
        os.environ[ACTIVE] = "1"
        config.add_cleanup(lambda: os.environ.pop(ACTIVE, None))
        config.pluginmanager.register(Recorder(config), "flaketui-recorder")


class Recorder:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.root = Path(str(config.rootdir))
        self.managed = os.environ.get("FLAKETUI_RESULTS")
        folder = Path(self.managed or self.root / "flaketui-results")
        self.file = folder / f"pytest-{uuid.uuid4().hex}.jsonl"
        self.header: dict[str, Any] | None = None
        self.phases: dict[tuple[str, str], list[Any]] = {}
        self.broken = False
        listed = os.environ.get("FLAKETUI_EXCUSED")
        self.quarantined = set(json.loads(Path(listed).read_bytes())) if listed else set()
        self.excusable = 0

    def pytest_sessionstart(self) -> None:
        option = self.config.option
        parameters = {name: getattr(option, each, None) for each, name in PARAMETERS.items()}
        parameters["hash_seed"] = os.environ.get("PYTHONHASHSEED")
        if getattr(option, "random_order_enabled", False):
            parameters["order_seed"] = option.random_order_seed
        self.header = {
            "flaketuiPytest": 1,
            "start": round(_now() * 1000),
            "runId": os.environ.get("FLAKETUI_RUN_ID"),
            "os": sys.platform,
            "host": socket.gethostname(),
            "git": git_state(self.root),
            "variables": {name: os.environ[name] for name in CI_VARIABLES if name in os.environ},
            "parameters": {
                name: str(each) for name, each in parameters.items() if each is not None
            },
        }

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.record([report])

    def pytest_runtest_logreport(self, report: Any) -> None:
        # A teardown may be of a fixture that other tests share, and `???` is a crashed worker.
        if report.failed and not hasattr(report, "wasxfail") and report.when in ("setup", "call"):
            self.excusable += id_of(*self.names(report)) in self.quarantined
        key = report.nodeid, worker_of(report)
        phases = self.phases.setdefault(key, [])
        if report.when == "setup" and phases:  # it is being run again
            self.record(phases[:])
            phases.clear()
        phases.append(report)
        if report.when not in ("setup", "call"):
            self.record(self.phases.pop(key))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        """Uncounts quarantined failures, so that pytest and other plugins decide the exit code."""
        outcome = yield
        if not (outcome.excinfo or session.shouldfail or session.shouldstop):
            session.testsfailed -= self.excusable

    def pytest_internalerror(self, excrepr: Any) -> None:
        self.write({"runnerError": str(excrepr)})

    def pytest_unconfigure(self) -> None:
        for phases in self.phases.values():
            if any(each.when == "call" or not each.passed for each in phases):
                self.record(phases)
        if self.managed or self.broken or not self.file.exists():
            return
        try:
            command = ["flaketui", "import", str(self.file)]
            done = subprocess.run(command, cwd=self.root, capture_output=True, timeout=300)
            done.check_returncode()
            self.file.unlink()
        except (OSError, subprocess.SubprocessError):
            kept = f"flaketui: the results are kept for `flaketui import {self.file.parent}`"
            print(kept, file=sys.stderr)

    def names(self, report: Any) -> tuple[str, str]:
        """The class name and the name that pytest's JUnit report gives."""
        address, bracket, parameters = report.nodeid.partition("[")
        path, *names = address.split("::")
        parts: list[str] = [re.sub(r"\.py$", "", path).replace("/", "."), *names]
        *owner, name = parts
        prefix = getattr(self.config.option, "junitprefix", None)
        name = re.sub(
            "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]",
            lambda match: f"#x{ord(match[0]):02X}",
            name + bracket + parameters,
        )
        return ".".join(([prefix] if prefix else []) + owner), name

    def record(self, phases: list[Any]) -> None:
        """The phases of one attempt: set-up, the test itself, and teardown."""
        first = phases[0]
        bad = [each for each in phases if each.outcome in ("failed", "rerun")]
        skipped = [each for each in phases if each.skipped and not hasattr(each, "context")]
        status, raw, message = "passed", None, None
        if bad:
            status, message = "failed", "\n\n".join(map(message_of, bad))
            raw = (
                "rerun" if bad[0].outcome == "rerun" else None if bad[0].when == "call" else "error"
            )
        elif skipped:
            status, raw = "skipped", "xfail" if hasattr(skipped[0], "wasxfail") else None
        classname, name = self.names(first)
        path, line, _ = getattr(first, "location", None) or (None, None, None)
        worker = re.search(r"\d+$", worker_of(first))
        self.write(
            {
                "classname": classname,
                "name": name,
                "path": path,
                "line": None if line is None else line + 1,
                "status": status,
                "rawStatus": raw,
                "duration": sum(getattr(each, "duration", 0) for each in phases) * 1000,
                "start": round(getattr(first, "start", 0) * 1000) or None,
                "worker": int(worker[0]) if worker else 0,
                "message": message,
                "output": output_of(phases[-1]) if bad else None,
            }
        )

    def write(self, line: dict[str, Any]) -> None:
        """An error raised here would fail the suite."""
        lines = [*filter(None, [self.header]), {**line, "at": round(_now() * 1000)}]
        try:
            if not self.broken:
                if self.header:
                    self.file.parent.mkdir(parents=True, exist_ok=True)
                with _open(self.file, "a", encoding="utf-8") as file:
                    file.write("".join(json.dumps(each) + "\n" for each in lines))
                self.header = None
        except OSError as error:
            self.broken = True
            print(f"flaketui plugin: {error}", file=sys.stderr)


def id_of(classname: str, name: str) -> str:
    text = "\0".join(re.sub("[\n\t]", " ", each).strip() for each in (classname, name))
    return hashlib.sha256(unicodedata.normalize("NFC", text).encode(errors="replace")).hexdigest()[
        :12
    ]


def worker_of(report: Any) -> str:
    node = getattr(report, "node", None)
    return str(node.gateway.id) if hasattr(node, "gateway") and node else ""


def message_of(report: Any) -> str:
    """In the words of the JUnit report, so that both give one error the same signature."""
    body = str(report.longrepr).strip()
    summary = getattr(getattr(report.longrepr, "reprcrash", None), "message", body).strip()
    if report.when == "collect":
        summary = "collection failure"
    elif report.when != "call":
        summary = (
            f'failed on {"teardown" if report.when == "teardown" else "setup"} with "{summary}"'
        )
    return body if summary.partition("\n")[0] in body.partition("\n")[0] else f"{summary}\n{body}"


def output_of(report: Any) -> str:
    """flaketui stores it only if the project keeps output."""
    text = "".join(content for title, content in report.sections if title.startswith("Captured"))
    if len(text) <= 2 * OUTPUT_END:
        return text
    # Cutting at line ends never parts a secret from the name that gives it away.
    head, tail = text[:OUTPUT_END].rpartition("\n")[0], text[-OUTPUT_END:].partition("\n")[2]
    return f"{head}\n[… cut …]\n{tail}"


def git_state(folder: Path) -> dict[str, Any]:
    def git(*arguments: str) -> str | None:
        try:
            command = ["git", "--no-optional-locks", *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=30, check=True)
        except (OSError, subprocess.SubprocessError):
            return None
        return done.stdout.decode(errors="replace")

    head = git("log", "-1", "--no-show-signature", "--format=%H%n%an%n%s")
    if not head:
        return {}
    commit, author, subject = head.split("\n")[:3]
    status = git("status", "--porcelain", "-z", "--untracked-files=all")
    # An untracked report or log changes nothing, but an untracked source file may.
    changed = [
        entry
        for entry in filter(None, (status or "").split("\0"))
        if not entry.startswith("??") or (entry.endswith(".py") and "venv" not in entry)
    ]
    branch = (git("symbolic-ref", "--short", "-q", "HEAD") or "").strip()
    dirty = status is None or bool(changed)
    return {
        "commit": commit,
        "author": author,
        "subject": subject,
        "dirty": dirty,
        "branch": branch,
    }
