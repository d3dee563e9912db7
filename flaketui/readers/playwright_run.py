"""What Playwright's JSON, blob and HTML reports and flaketui's reporter have in common."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest

from flaketui.errors import ReportError
from flaketui.model import (
    Attachment,
    Attempt,
    Environment,
    Report,
    Result,
    RunMetadata,
    Slot,
    Status,
    Test,
    as_result,
)
from flaketui.platforms import browser_in
from flaketui.readers.namesakes import distinct
from flaketui.readers.playwright_metadata import metadata_in, parameters_in, test_folder
from flaketui.readers.playwright_shapes import Config, Error, Execution, ListedAttachment
from flaketui.readers.values import (
    bounded,
    duration,
    line_number,
    moment,
    report_time,
    slashed,
    system_of,
    with_positions,
)
from flaketui.redaction import clean_message, clean_name

UNEXPECTED_PASS = "Expected to fail, but passed."
_NO_EVIDENCE = {"skipped", "interrupted"}
_RAN = {"passed", "failed", "timedout"}


class PlaywrightRun:
    """Collects one `playwright test`'s results."""

    def __init__(self, config: Config, system: str | None = None) -> None:
        self._config = config
        self._system = system
        self._results: list[Result] = []
        self._project_ids: dict[str | None, list[str | None]] = defaultdict(list)
        self._environments: dict[str | None, Environment] = {}
        self._test_folder = test_folder(config)
        self.engines: dict[str | None, str | None] = {
            project.name: str(project.use.browser_name or project.use.default_browser_type or "")
            for project in (*(config.projects or ()), *(config.filtered_projects or ()))
            if project.use
        }
        for project in config.projects or ():
            if project.id is not None:
                self.project(project.name, project.id)

    def test(
        self,
        file: str,
        title: str,
        defined_in: str | None,
        line: int | None,
        tags: list[str] | None,
    ) -> Test:
        return _test(file, title, self._test_folder, defined_in, line, tuple(tags) if tags else ())

    def project(self, name: str | None, project_id: str | None) -> str | None:
        """A unique name for the project. Projects may share a name or have none, and their results
        must not be taken for repeats."""
        if project_id is None:
            return name
        known = self._project_ids[name]
        if project_id not in known:
            known.append(project_id)
        earlier = known.index(project_id)
        return f"{name or 'project'} #{earlier + 1}" if earlier else name

    def add(
        self,
        test: Test,
        project: str | None,
        expected: str | None,
        executions: Sequence[Execution],
        outputs: Sequence[str] = (),
    ) -> None:
        environment = self._environments.get(project) or self._environment(project)
        first = executions[0] if executions else Execution()
        # A test that never began has the worker -1.
        worker = first.worker_index
        began = worker is None or 0 <= worker < 2**31
        start = moment(first.start_time) if began else None
        slot = (
            tuple.__new__(Slot, (None, worker, start))
            if began and (start or worker is not None)
            else None
        )
        if (
            first.status == "passed"
            and len(executions) == 1
            and expected in ("passed", None)
            and not first.attachments
        ):
            result = as_result((test, environment, "passed", duration(first.duration), (), 0, slot))
        else:
            attempts = [
                _attempt(execution, expected, output)
                for execution, output in zip_longest(executions, outputs)
            ]
            result = Result.of(test, environment, attempts or [Attempt("skipped")], slot=slot)
        self._results.append(result)

    def _environment(self, project: str | None) -> Environment:
        browser = browser_in(self.engines.get(project)) or browser_in(project)
        self._environments[project] = Environment(
            clean_name(project or "") or None, browser, *system_of(self._system)
        )
        return self._environments[project]

    def report(
        self, name: str, start: object, length: object, errors: Sequence[Error | str]
    ) -> Report:
        started_at, warning = report_time(None if start is None else str(start))
        if start is None:
            starts = (each.slot.started_at for each in self._results if each.slot)
            started_at = min(filter(None, starts), default=None)
        span = duration(length)
        return Report(
            format=name,
            runner="playwright",
            results=distinct(with_positions(self._results)),
            metadata=RunMetadata(started_at=started_at).over(metadata_in(self._config.metadata)),
            duration_ms=sum(each.duration_ms or 0 for each in self._results)
            if span is None
            else span,
            error=errors_text(errors),
            folder=self._config.root_dir,
            parameters=parameters_in(self._config),
            warnings=(warning,) if warning else (),
        )


@lru_cache(maxsize=2**16)
def _test(
    file: str, title: str, folder: str, defined_in: str | None, line: object, tags: tuple[str, ...]
) -> Test:
    # A test's own location is where test() was called, which may be a shared helper.
    path = posixpath.join(folder, slashed(defined_in or file))
    listed = " ".join(f"@{tag.removeprefix('@')}" for tag in tags) or None
    return Test.named(slashed(file), title, "playwright", path, line_number(line), listed)


def _attempt(execution: Execution, expected: str | None, output: str | None) -> Attempt:
    raw = (execution.status or "interrupted").strip()
    word, expected = raw.lower(), (expected or "passed").strip().lower()
    status: Status
    message = None
    if word in _NO_EVIDENCE:
        status = "skipped"
    elif word not in _RAN:
        raise ReportError(f"a result has the unknown status {raw!r}: write the report again")
    elif word == expected or (word == "passed" and expected == "skipped"):
        status = "passed"
    else:
        status = "failed"
        message = errors_text(execution.errors or ())
        if word == "passed":
            message = message or UNEXPECTED_PASS
    return Attempt(
        status,
        duration(execution.duration),
        message,
        None if word == status else raw,
        attachments_in(execution.attachments),
        output=bounded(output) if output and status == "failed" else None,
    )


def attachments_in(listed: Sequence[ListedAttachment] | None) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            _clean_label(each.name or ""),
            _clean_label(each.content_type or "") or None,
            clean_name(slashed(each.path)) or None if each.path else None,
        )
        for each in listed or ()
    )


_clean_label = lru_cache(maxsize=256)(clean_name)


def errors_text(errors: Sequence[Error | str]) -> str | None:
    """The message, the source around it and the stack, as Playwright prints them."""
    texts = []
    for error in errors:
        parts = Error(error) if isinstance(error, str) else error
        message, stack = parts.message or parts.value or "", parts.stack or ""
        snippet = parts.snippet or ""
        if message and message in stack:
            lead, _, stack = stack.partition(message)
            if "\n" in lead:  # Allure puts the source first
                snippet = snippet or lead.strip("\n")
            else:
                message = lead + message
        texts.append(
            f"{message}\n\n{snippet}\n{stack.lstrip(chr(10))}"
            if snippet and snippet != stack
            else f"{message}\n{stack.lstrip(chr(10))}"
        )
    return clean_message("\n\n".join(text.rstrip() for text in texts)) or None
