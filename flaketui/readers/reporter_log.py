"""The file that flaketui's own Playwright reporter writes: a line as each attempt ends."""

from collections import defaultdict
from dataclasses import replace
from typing import BinaryIO

from flaketui.errors import ReportError
from flaketui.model import TITLE_SEPARATOR, Report, RunMetadata, branch_name, commit_id, system_in
from flaketui.readers.json_text import Json, json_lines, shaped_like
from flaketui.readers.playwright_run import PlaywrightRun
from flaketui.redaction import clean_name

VERSION = 1


def recognises(head: str) -> bool:
    return head.startswith("{") and '"flaketuiReporter"' in head.partition("\n")[0]


def read(stream: BinaryIO) -> Report:
    with shaped_like("the log of flaketui's reporter"):
        header, *lines = json_lines(stream, may_be_cut_off=True)
        if header["flaketuiReporter"] != VERSION:
            raise ReportError("a newer reporter wrote it: upgrade flaketui")
        run = PlaywrightRun(header["config"], system_in(header["os"]))
        attempts: dict[str, list[Json]] = defaultdict(list)
        for line in lines:
            if "id" in line:
                attempts[line["id"]].append(line)
        for each in sorted(attempts.values(), key=lambda each: each[0]["repeat"]):
            last = each[-1]
            run.engines[last["project"]] = last["browser"]
            test = run.test(
                last["file"], TITLE_SEPARATOR.join(last["titles"]), last["location"], last["tags"]
            )
            run.add(test, last["project"], last["expectedStatus"], each)
        length = max((line["at"] for line in lines), default=header["start"]) - header["start"]
        errors = [line["runnerError"] for line in lines if "runnerError" in line]
        report = run.report("reporter", header["start"], length, errors)

        git = {
            name: clean_name(value) or None
            for name, value in header["git"].items()
            if isinstance(value, str)
        }
        metadata = RunMetadata(
            run_id=clean_name(header.get("runId") or "") or None,
            commit=commit_id(git.get("commit")),
            dirty=bool(header["git"].get("dirty")),
            branch=branch_name(git.get("branch")),
            subject=git.get("subject"),
            author=git.get("author"),
        )
        variables = {str(name): str(value) for name, value in header["variables"].items()}
        return replace(
            report,
            metadata=metadata.over(report.metadata),
            variables=variables,
            host=str(header["host"]),
        )
