"""The attempts that one <testcase> holds."""

import re
import textwrap
from pathlib import PurePosixPath

from flaketui.identity.names import UNSTABLE
from flaketui.model import Attachment, Attempt
from flaketui.readers.junit_elements import CaseElement, StatusElement, Suite
from flaketui.readers.values import duration, slashed
from flaketui.readers.xml_stream import restore
from flaketui.redaction import clean_message, clean_name

_SKIPPED = {
    "disabled", "notrun", "skipped", "skip", "ignored", "pending", "suppressed", "untested",
    "filtered", "cancelled", "interrupted", "todo", "inconclusive",
}  # fmt: skip
_FAILED = {
    "failed", "fail", "failure", "error", "errored", "broken", "timeout", "timedout", "panicked",
    "crashed", "aborted", "hook_error",
}  # fmt: skip
# A <skipped/> beside a failure excuses it only if the skip gives one of these reasons.
_ALLOWED_TO_FAIL = re.compile(
    r"\b(?:todo|xfail|(?:may|should)_?fail|expected[ _]fail|known issue)", re.IGNORECASE
)
_SAYS_NOTHING = {"failed", "failure", "error", "test failure"}

_PLAYWRIGHT_HEADER = re.compile(r"\A\s*(?:\[.*\] › )?\S.*:\d+:\d+ › .*\n")
_PLAYWRIGHT_RETRY = re.compile(r"^ +Retry #\d+ ─*$", re.MULTILINE)
_PLAYWRIGHT_FOOTER = re.compile(r"^ *(?:attachment #\d+: |Error Context: )[\s\S]*", re.MULTILINE)


def attempts_of(case: CaseElement, suite: Suite, runner: str | None) -> list[Attempt]:
    attempts = _attempts(case, suite, runner)
    if output := restore(case.output).strip():
        # Surefire gives each retry an output of its own. The case's is that of its <failure>.
        at = next((at for at, each in enumerate(attempts) if _lacks_output(each)), None)
        if at is not None and attempts[-1].status == "failed":
            attempts[at] = attempts[at]._replace(output=output)
    return attempts


def _lacks_output(attempt: Attempt) -> bool:
    return attempt.status == "failed" and not attempt.output


def _attempts(case: CaseElement, suite: Suite, runner: str | None) -> list[Attempt]:
    time = duration(case.attributes.get("time"), 1000)
    attachments = _attachments(case.attachments)
    failures = [note for note in case.notes if note.tag in ("failure", "error")]
    skips = [note for note in case.notes if note.tag == "skipped"]
    earlier = [_retried(note) for note in case.notes if note.tag.startswith("flaky")]
    later = [_retried(note) for note in case.notes if note.tag.startswith("rerun")]

    if not (earlier or later or skips) and _passed_on_retry(case, suite, runner, bool(failures)):
        earlier = [_retried(note) for note in failures] or [Attempt("failed")]
    if earlier and not later:
        # nextest adds a <failure> when told to fail flaky tests; the last attempt still passed.
        return [*earlier, Attempt("passed", time, attachments=attachments)]
    # With pytest, a failure beside an xfail comes from a fixture, and is not excused.
    allowed = runner != "pytest" and any(map(_allows_failure, skips))
    if (failures and allowed) or _is_true(case, "expected-failure"):
        return [Attempt("skipped", time, message_of(failures), "xfail")]
    if failures:
        messages = [message_of(failures)]
        if runner == "playwright":
            messages = _playwright_messages(failures[0]) or messages
        raw = "error" if failures[0].tag == "error" else None
        if len(messages) > 1 and not later:
            # Playwright's default report prints each retry, under one time for them all.
            later = [Attempt("failed", None, message, raw) for message in messages[1:]]
        elif len(messages) == len(later) + 1:
            later = [
                each._replace(message=text) for each, text in zip(later, messages[1:], strict=True)
            ]
        return [*earlier, Attempt("failed", time, messages[0], raw, attachments), *later]
    if later:
        return [*earlier, *later]

    for note in skips:
        reason = clean_message(restore(note.attributes.get("message", ""))) or None
        if _could_not_run(case, reason):
            return [Attempt("failed", time, reason, "notrun")]
        raw = "xfail" if note.attributes.get("type", "").lower().endswith("xfail") else None
        return [Attempt("skipped", time, reason, raw)]
    for name in ("status", "result"):
        word = case.attributes.get(name, "").strip().lower()
        if word in _SKIPPED:
            return [Attempt("skipped", time, raw_status=None if word == "skipped" else word)]
        if word in _FAILED:
            return [Attempt("failed", time, raw_status=None if word == "failed" else word)]
    if _is_true(case, "ignored"):
        return [Attempt("skipped", time)]
    return [Attempt("passed", time, attachments=attachments)]


def _is_true(case: CaseElement, name: str) -> bool:
    return case.attributes.get(name, "").strip().lower() == "true"


def _allows_failure(skip: StatusElement) -> bool:
    reasons = (skip.attributes.get(name, "") for name in ("type", "message"))
    return any(map(_ALLOWED_TO_FAIL.search, reasons))


def _passed_on_retry(case: CaseElement, suite: Suite, runner: str | None, failed: bool) -> bool:
    """Whether Flank or TestCafe marked it as flaky. Flank keeps the earlier attempts' failures."""
    if runner == "testcafe":
        return UNSTABLE in case.attributes.get("name", "") and not failed
    if not _is_true(case, "flaky"):
        return False
    # Other runners may use `flaky` as a plain label, and then the suite counts the failure.
    counts = {suite.attributes.get(name, "0") for name in ("failures", "errors")}
    return not failed or "flakes" in suite.attributes or counts == {"0"}


def _could_not_run(case: CaseElement, reason: str | None) -> bool:
    """CTest fails a test that it cannot start, but writes it as skipped. The reason for a real skip
    starts with SKIP_ or Disabled."""
    attributes = case.attributes
    named_like_class = attributes.get("name") == attributes.get("classname")
    by_ctest = attributes.get("status") == "notrun" and named_like_class
    return by_ctest and bool(reason) and not re.match("SKIP_|Disabled", reason or "")


def _retried(note: StatusElement) -> Attempt:
    return Attempt(
        "failed",
        duration(note.attributes.get("time"), 1000),
        message_of([note]),
        "error" if note.tag.endswith("error") else None,
        _attachments(note.attachments),
        output=restore(note.output).strip() or None,
    )


def message_of(notes: list[StatusElement]) -> str | None:
    texts = dict.fromkeys(_text(note) for note in notes)
    return clean_message("\n\n".join(texts)) or None


def _text(note: StatusElement) -> str:
    """The body, led by the message attribute unless the body starts by saying the same."""
    summary = restore(note.attributes.get("message", "")).strip()
    kind = restore(note.attributes.get("type", "")).strip()
    body = textwrap.dedent(restore(note.text)).strip()
    first_line = summary.partition("\n")[0]
    if body and (summary.lower() in _SAYS_NOTHING or first_line in body.partition("\n")[0]):
        return body
    if kind.endswith(("Error", "Exception")) and kind not in summary:
        summary = f"{kind}: {summary}" if summary else kind
    return f"{summary}\n{body}".strip()


def _playwright_messages(note: StatusElement) -> list[str | None]:
    """One message for each attempt, worded as in Playwright's JSON report."""
    body, headers = _PLAYWRIGHT_HEADER.subn("", restore(note.text))
    if not headers:
        return []
    parts = (_PLAYWRIGHT_FOOTER.sub("", part) for part in _PLAYWRIGHT_RETRY.split(body))
    return [clean_message(textwrap.dedent(part)) or None for part in parts]


def _attachments(paths: list[str]) -> tuple[Attachment, ...]:
    cleaned = (slashed(clean_name(restore(path))) for path in paths)
    return tuple(Attachment(PurePosixPath(path).stem, None, path) for path in cleaned)
