"""Go. Its test binaries have no hook for a failure, so quarantined tests are left out.

Results come from gotestsum, since `go test` writes no report.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flaketui.model import Test
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.patterns import escaped, without_options
from flaketui.runners.reported import ReportedRunner
from flaketui.workspace.go_sources import test_functions_in
from flaketui.workspace.quarantine_rules import Rule

_TEST_NAME = re.compile(r"(Test|Example|Fuzz)\w*(/\S*)?")
# Each trial chooses its own tests and report, and a rerun would hide nothing but cost time.
_REPLACED_OPTIONS = "--junitfile|--packages|--rerun-fails-[a-z-]*(failures|report)|--?(run|count)"
# Those of `go test` whose value may be a word of its own that looks like a package.
_TAKE_A_PATH = re.compile(r"--?(coverpkg|\w*profile|outputdir|o|exec|modfile|overlay|trace|C)")


class Go(ReportedRunner):
    name = "Go"
    programs = ("go", "gotestsum")
    usual_command = ("gotestsum",)

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        if not command.variables.get("GOTESTSUM_JUNITFILE"):
            command.variables["GOTESTSUM_JUNITFILE"] = str(command.results / "gotestsum.xml")
        listed = [each for rule in command.rules_for("go") for each in _listed_by(rule)]
        launcher = command.scratch / "go-exec"
        # Go splits GOFLAGS at spaces.
        if not listed or os.name != "posix" or re.search(r"""[\s'"]""", str(launcher)):
            return
        flag, plan = f"-exec={launcher}", command.scratch / "go-plan.json"
        plan.write_text(json.dumps({"flag": flag, "listed": listed}))
        wrapper = [sys.executable, "-I", "-S", Path(__file__).with_name("wrapper.py"), plan]
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, wrapper))} "$@"\n')
        launcher.chmod(0o700)
        command.variables["GOFLAGS"] = command.variables.get("GOFLAGS") or _saved_flags(command)
        command.append("GOFLAGS", flag)
        command.append_for("go", "GOFLAGS", flag)

    def selecting(self) -> list[str]:
        test = self.target.test
        name = "/".join(f"^{escaped(part)}$" for part in test.title.split("/"))
        words = without_options(self.command, _REPLACED_OPTIONS)
        words = [word for word in words if not word.startswith("--rerun-fails")]
        if words[:2] == ["go", "test"]:
            words[:2] = ["gotestsum", "--"]
        words += ["--"] * ("--" not in words)
        start = words.index("--") + 1
        end = words.index("-args") if "-args" in words else len(words)
        options = [
            word
            for before, word in zip(words[start - 1 : end], words[start:end], strict=False)
            if _TAKE_A_PATH.fullmatch(before) or not re.fullmatch(r"\.(/.*)?|[^-].*/\.\.\.", word)
        ]
        # The package's name comes from a report, and must not be taken for an option.
        selection = [test.file.lstrip("-"), "-run", name, "-count=1"]
        return [*words[:start], *selection, *options, *words[end:]]

    def request_report(self, command: Instrumentation) -> None:
        command.variables["GOTESTSUM_JUNITFILE"] = str(command.results / "report.xml")

    def is_target(self, test: Test) -> bool:
        """A parent is stored as passed when only its subtests fail, so they count here too."""
        return f"{test.title}/".startswith(f"{self.target.test.title}/")


def _listed_by(rule: Rule) -> Iterator[dict[str, str]]:
    """Each test's name, with its package's folder or else its import path."""
    if rule.entry.group is None:
        name = rule.entry.test.title
        # A name that was redacted or masked is not the one that Go knows.
        if rule.id or "…" in name:
            return
    else:
        name = "/".join(rule.group)
    if not rule.source:
        if rule.file and _TEST_NAME.fullmatch(name):
            yield {"package": rule.file, "name": name}
    elif rule.source.name.endswith("_test.go"):
        functions = test_functions_in(rule.source.parent)
        for each in [name] if name else sorted(functions):
            # Go selects by name, so a namesake in another file would be left out too.
            if functions.get(each.partition("/")[0]) == [rule.source]:
                yield {"folder": str(rule.source.parent), "name": each}


def _saved_flags(command: Instrumentation) -> str:
    """Those of `go env -w`, which Go ignores once the variable is set."""
    if go := shutil.which("go", path=command.variables.get("PATH")):
        with suppress(OSError, subprocess.SubprocessError):
            variables = command.variables | {"GOTOOLCHAIN": "local"}
            return subprocess.check_output(
                [go, "env", "GOFLAGS"], env=variables, text=True, timeout=30, cwd=command.scratch
            ).strip()
    return ""


RUNNER = Go
