"""The attempts that one <testcase> holds."""

import re
import textwrap
from pathlib import PurePosixPath

from flaketui.model import Attachment, Attempt
from flaketui.readers.junit_elements import Case, Note
from flaketui.readers.values import duration, slashed
from flaketui.readers.xml_stream import restore
from flaketui.redaction import clean_message, clean_name

_SKIPPED = {"disabled", "notrun", "skipped", "skip", "ignored", "pending", "suppressed"}
_FAILED = {"failed", "fail", "failure", "error", "errored"}
_SAYS_NOTHING = {"failed", "failure", "error", "test failure"}

_PLAYWRIGHT_HEADER = re.compile(r"\A\s*(?:\[.*\] › )?\S.*:\d+:\d+ › .*\n")
_PLAYWRIGHT_RETRY = re.compile(r"^ +Retry #\d+ ─*$", re.MULTILINE)
_PLAYWRIGHT_FOOTER = re.compile(r"^ *(?:attachment #\d+: |Error Context: )[\s\S]*", re.MULTILINE)


def attempts_of(case: Case, runner: str | None) -> list[Attempt]:
    time = duration(case.attributes.get("time"), 1000)
    attachments = _attachments(case.attachments)
    failures = [note for note in case.notes if note.tag in ("failure", "error")]
    earlier = [_retried(note) for note in case.notes if note.tag.startswith("flaky")]
    later = [_retried(note) for note in case.notes if note.tag.startswith("rerun")]

    if earlier and not later:
        # nextest adds a <failure> when told to fail flaky tests; the last attempt still passed.
        return [*earlier, Attempt("passed", time, attachments=attachments)]
    if failures:
        messages = [_message(failures)]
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

    for note in case.notes:
        reason = clean_message(restore(note.attributes.get("message", ""))) or None
        raw = "xfail" if note.attributes.get("type") == "pytest.xfail" else None
        return [Attempt("skipped", time, reason, raw)]
    for name in ("status", "result"):
        word = case.attributes.get(name, "").strip().lower()
        if word in _SKIPPED:
            return [Attempt("skipped", time, raw_status=None if word == "skipped" else word)]
        if word in _FAILED:
            return [Attempt("failed", time, raw_status=None if word == "failed" else word)]
    if case.attributes.get("ignored") == "true":
        return [Attempt("skipped", time)]
    return [Attempt("passed", time, attachments=attachments)]


def _retried(note: Note) -> Attempt:
    return Attempt(
        "failed",
        duration(note.attributes.get("time"), 1000),
        _message([note]),
        "error" if note.tag.endswith("error") else None,
        _attachments(note.attachments),
    )


def _message(notes: list[Note]) -> str | None:
    texts = dict.fromkeys(_text(note) for note in notes)
    return clean_message("\n\n".join(texts)) or None


def _text(note: Note) -> str:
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


def _playwright_messages(note: Note) -> list[str | None]:
    """One message an attempt, in the words that the JSON report would use."""
    body, headers = _PLAYWRIGHT_HEADER.subn("", restore(note.text))
    if not headers:
        return []
    parts = (_PLAYWRIGHT_FOOTER.sub("", part) for part in _PLAYWRIGHT_RETRY.split(body))
    return [clean_message(textwrap.dedent(part)) or None for part in parts]


def _attachments(paths: list[str]) -> tuple[Attachment, ...]:
    cleaned = (slashed(clean_name(restore(path))) for path in paths)
    return tuple(Attachment(PurePosixPath(path).stem, None, path) for path in cleaned)
