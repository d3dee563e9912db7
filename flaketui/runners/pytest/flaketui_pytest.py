"""pytest plugin for flaketui, written by `flaketui init pytest`. It needs only pytest.

It records what JUnit drops: the errors of retried attempts, order, workers, seeds and times. Each
attempt is appended to a file in flaketui-results/ as it ends, so a killed run keeps its finished
tests. That file holds no error text, which could show a secret. At the end the whole log is
imported, and the file is deleted. It stays if the import fails or flaketui is not installed.
FLAKETUI_RUN_ID joins shards and reruns into one run.

Under `flaketui run` it also keeps quarantined failures out of pytest's count of failed tests.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import unicodedata
import uuid
from collections.abc import Generator
from pathlib import Path
from typing import IO, Any

import pytest

# The only variables that are recorded.
CI_VARIABLES = ["NAMES"]
OUTPUT_END = 100_000
TEXT_LEFT_OUT = "the text was left out of the log, since it had not been redacted"
# Set while a session runs, so that sessions which its tests start are not recorded.
ACTIVE = "FLAKETUI_PYTEST_ACTIVE"
# Set by `flaketui run`: a folder for the log, which also holds the quarantine's rules.
RESULTS = "FLAKETUI_RESULTS"
# Options of pytest-randomly, pytest-random-order, Hypothesis, pytest-xdist and pytest-split.
PARAMETERS = {
    "randomly_seed": "seed",
    "hypothesis_seed": "hypothesis_seed",
    "numprocesses": "workers",
    "group": "shard",
}

# Tests often replace these.
_now, _open = time.time, open


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    lists_only = any(getattr(config.option, each, 0) for each in ("collectonly", "setuponly"))
    # `flaketui run` adds this plugin, and the project may have a copy of it as well.
    if lists_only or config.pluginmanager.has_plugin("flaketui-quarantine"):
        return
    if hasattr(config, "workerinput"):
        quarantine = Quarantine(config, config.workerinput.get(RESULTS))
        config.pluginmanager.register(quarantine, "flaketui-quarantine")
    elif not os.environ.get(ACTIVE):
        os.environ[ACTIVE] = "1"
        config.add_cleanup(lambda: os.environ.pop(ACTIVE, None))
        if folder := os.environ.pop(RESULTS, None):
            config.add_cleanup(lambda: os.environ.update({RESULTS: folder}))
        config.pluginmanager.register(Recorder(config, folder), "flaketui-recorder")
        config.pluginmanager.register(Quarantine(config, folder), "flaketui-quarantine")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop() -> Generator[None, Any, None]:
    # A test that starts Python with a path of its own could not import this module.
    plugins = os.environ.get("PYTEST_PLUGINS", "").split(",")
    if __name__ in plugins:
        os.environ["PYTEST_PLUGINS"] = ",".join(each for each in plugins if each != __name__)
    yield


class Quarantine:
    """pytest decides when to stop, and its exit code, from `session.testsfailed`. A quarantined
    failure leaves that as it was, and stays a failure in the output and in other reports."""

    def __init__(self, config: Any, folder: str | None) -> None:
        self.config, self.folder = config, folder
        file = Path(folder or "", "quarantine.json")
        rules = json.loads(file.read_bytes()) if folder and file.exists() else []
        self.rules = [each for each in rules if each["runner"] in ("pytest", None)]
        self.excused: set[str] = set()
        self.counted = 0

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Each worker of xdist counts failures too."""
        node.workerinput[RESULTS] = self.folder

    def pytest_sessionstart(self, session: Any) -> None:
        self.session = session

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> Generator[None, Any, None]:
        session = self.session
        # pytest-rerunfailures takes a retried test's failed subtests out of the count, and an
        # excused one was never in it.
        least = self.counted if report.nodeid in self.excused else 0
        failures, stop = max(session.testsfailed, least), session.shouldfail
        yield
        if report.nodeid in self.excused:
            session.testsfailed = max(session.testsfailed, failures)
        # A teardown may be of a fixture that other tests share, and `???` is a crashed worker.
        if report.failed and report.when in ("setup", "call") and self.covers(report):
            # From pytest 8 on, the public `shouldfail` refuses to be unset.
            flag = "_shouldfail" if hasattr(session, "_shouldfail") else "shouldfail"
            session.testsfailed = failures
            setattr(session, flag, stop)
            controller = self.config.pluginmanager.get_plugin("dsession")
            if controller and controller.maxfail:
                controller.maxfail += 1
            self.excused.add(report.nodeid)
        self.counted = session.testsfailed

    def pytest_unconfigure(self) -> None:
        if self.folder and self.excused and not hasattr(self.config, "workerinput"):
            with _open(Path(self.folder, "excused"), "a", encoding="utf-8") as file:
                file.writelines(f"{one_line(each)}\n" for each in sorted(self.excused))

    def covers(self, report: Any) -> bool:
        """`Rule` in flaketui's quarantine_rules.py says what must match."""
        if not self.rules:
            return False
        file, title = map(one_line, names_of(report.nodeid, self.config))
        path, *titles = without_group(report.nodeid).partition("[")[0].split("::")
        # The node id of a file outside the root folder does not start from that folder.
        known = (root_of(self.config) / each for each in (path, report.location[0]))
        source = next((each.resolve() for each in known if each.is_file()), None)
        return any(
            (not rule["source"] or Path(rule["source"]) == source)
            and rule["file"] in (None, file)
            and rule["classes"] in (None, titles[:-1])
            and (not rule["group"] or rule["group"] == titles[: len(rule["group"])])
            and (not rule["title"] or re.search(rule["title"], title))
            and rule["id"] in (None, id_of(rule["idFile"], title))
            for rule in self.rules
        )


class Recorder:
    def __init__(self, config: Any, folder: str | None) -> None:
        self.config = config
        self.root = root_of(config)
        self.managed = bool(folder)
        name = f"pytest-{uuid.uuid4().hex}.jsonl"
        self.file = Path(folder or self.root / "flaketui-results", name)
        self.log: IO[bytes] | None = None
        self.lines: list[dict[str, Any]] = []
        """The whole log, if the file is to hold no text."""
        self.phases: dict[tuple[str, str], list[Any]] = {}
        self.broken = False
        self.secrets = [
            value
            for name, value in os.environ.items()
            if re.search("token|secret|passw|key$", name.lower())
            and re.fullmatch(r'[^"\\]{8,}', value)
        ]
        self.header: dict[str, Any] = {
            "flaketuiPytest": 1,
            "start": round(_now() * 1000),
            "runId": os.environ.get("FLAKETUI_RUN_ID"),
            "os": sys.platform,
            "host": socket.gethostname(),
            "root": str(self.root),
            "git": git_state(self.root),
            "variables": {name: os.environ[name] for name in CI_VARIABLES if name in os.environ},
        }

    def pytest_sessionstart(self) -> None:
        option = self.config.option
        parameters = {name: getattr(option, each, None) for each, name in PARAMETERS.items()}
        parameters["hash_seed"] = os.environ.get("PYTHONHASHSEED")
        if getattr(option, "random_order_enabled", False):
            parameters["order_seed"] = option.random_order_seed
        self.header["parameters"] = {
            name: str(each) for name, each in parameters.items() if each is not None
        }

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.record([report])

    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        """If the process dies, `flaketui run` stores this test as failed."""
        if self.managed:
            self.write({"key": nodeid, **self.identity(nodeid, location)})

    def pytest_runtest_logreport(self, report: Any) -> None:
        key = report.nodeid, worker_of(report)
        phases = self.phases.setdefault(key, [])
        if starts_another_attempt(report, phases):
            self.record(phases[:])
            phases.clear()
        phases.append(report)
        if report.when not in ("setup", "call"):
            self.record(self.phases.pop(key))

    def pytest_internalerror(self, excrepr: Any) -> None:
        self.write({"runnerError": str(excrepr)})

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        if isinstance(excinfo.value, pytest.exit.Exception) and excinfo.value.returncode != 0:
            self.write({"runnerError": f"pytest.exit: {excinfo.value.msg}"})

    def pytest_unconfigure(self) -> None:
        for phases in self.phases.values():
            if any(each.when == "call" or not each.passed for each in phases):
                self.record(phases)
        if self.log:
            self.write({"end": True})
            self.log.close()
            if not (self.managed or self.broken):
                self.import_log()

    def import_log(self) -> None:
        whole = Path(tempfile.mkdtemp(prefix="flaketui-log-"), self.file.name)
        whole.write_text("".join(json.dumps(each) + "\n" for each in (self.header, *self.lines)))
        try:
            command = ["flaketui", "import", str(whole)]
            subprocess.run(command, cwd=self.root, capture_output=True, timeout=300, check=True)
            self.file.unlink()
            whole.unlink()
            whole.parent.rmdir()
        except (OSError, subprocess.SubprocessError):
            print(
                f"flaketui: the results are kept for `flaketui import {self.file.parent}`, "
                f"and with their errors, unredacted, in {whole}",
                file=sys.stderr,
            )

    def identity(self, nodeid: str, location: Any) -> dict[str, Any]:
        classname, name = names_of(nodeid, self.config)
        path, line, _ = location or (None, None, None)
        return {
            "classname": classname,
            "name": name,
            "path": path,
            "line": None if line is None else line + 1,
        }

    def record(self, phases: list[Any]) -> None:
        """The phases of one attempt: set-up, the test itself with its subtests, and teardown."""
        first = next((each for each in phases if each.when == "setup"), phases[0])
        bad = [each for each in phases if each.outcome in ("failed", "rerun")]
        skipped = [each for each in phases if each.skipped and not hasattr(each, "context")]
        status, raw, message = "passed", None, None
        if bad:
            status, message = "failed", "\n\n".join(map(message_of, bad))
            if any(each.outcome == "rerun" for each in bad):
                raw = "rerun"
            elif bad[0].when != "call":
                raw = "error"
        elif skipped:
            status, raw = "skipped", "xfail" if hasattr(skipped[0], "wasxfail") else None
        worker = re.search(r"\d+$", worker_of(first))
        # A subtest's time is part of its test's.
        own = (each for each in phases if not hasattr(each, "context"))
        self.write(
            {
                "replaces": first.nodeid,
                **self.identity(first.nodeid, getattr(first, "location", None)),
                "status": status,
                "rawStatus": raw,
                "duration": sum(getattr(each, "duration", 0) for each in own) * 1000,
                "start": round(getattr(first, "start", 0) * 1000) or None,
                "worker": int(worker[0]) if worker else 0,
                "message": message,
                "output": output_of(phases[-1]) if bad else None,
            }
        )

    def write(self, line: dict[str, Any]) -> None:
        """An error raised here would fail the suite."""
        line["at"] = round(_now() * 1000)
        if not self.managed:
            self.lines.append(line)
        text = json.dumps(line) if self.managed else self.without_text(line)
        try:
            if not self.broken:
                if not self.log:
                    self.file.parent.mkdir(parents=True, exist_ok=True)
                    self.log = _open(self.file, "ab", buffering=0)
                    text = f"{json.dumps(self.header)}\n{text}"
                self.log.write(f"{text}\n".encode())
        except OSError as error:
            self.broken = True
            print(f"flaketui plugin: {error}", file=sys.stderr)

    def without_text(self, line: dict[str, Any]) -> str:
        """Only flaketui can redact, so a log that may end up among CI's artifacts holds none."""
        kept = {**line, "output": None}
        for name in filter(line.get, ("message", "runnerError")):
            kind = re.match(r"[\w.]*(Error|Exception)\b", line[name])
            kept[name] = f"{kind[0] if kind else 'Error'}: {TEXT_LEFT_OUT}"
        text = json.dumps(kept)
        for secret in self.secrets:
            text = text.replace(secret, "[redacted]")
        return text


def starts_another_attempt(report: Any, phases: list[Any]) -> bool:
    """With pytest-rerunfailures, an attempt's subtests are reported before its set-up."""
    if report.when == "setup" and any(each.when == "setup" for each in phases):
        return True
    return bool(phases) and phases[-1].outcome == "rerun" and report.when != "teardown"


def root_of(config: Any) -> Path:
    return Path(str(getattr(config, "rootpath", None) or config.rootdir))


def without_group(nodeid: str) -> str:
    """With `--dist loadgroup`, xdist adds `@group` to a test's id."""
    if "@" not in nodeid:
        return nodeid
    return re.sub(r"(::\w+(?:\[.*\])?)@[^\]]+$", r"\1", nodeid)


def names_of(nodeid: str, config: Any) -> tuple[str, str]:
    """The class name and the name that pytest's JUnit report gives."""
    address, bracket, parameters = without_group(nodeid).partition("[")
    path, *names = address.split("::")
    *owner, name = [re.sub(r"\.py$", "", path).replace("/", "."), *names]
    name += bracket + parameters
    if not name.isprintable():
        controls = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
        name = re.sub(controls, lambda match: f"#x{ord(match[0]):02X}", name)
    prefix = getattr(config.option, "junitprefix", None)
    return ".".join([prefix, *owner] if prefix else owner), name


def one_line(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\n\t]", " ", text).strip())


def id_of(file: str, title: str) -> str:
    return hashlib.sha256(f"{file}\0{title}".encode(errors="replace")).hexdigest()[:12]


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
