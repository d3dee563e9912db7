"""Streams a JUnit file into suites and cases, without interpreting them."""

import re
from dataclasses import dataclass, field
from typing import BinaryIO

from flaketui.readers import xml_stream
from flaketui.readers.values import bounded
from flaketui.redaction import MAX_MESSAGE
from flaketui.text import shorten

Attributes = dict[str, str]

_NOTES = {"failure", "error", "skipped", "flakyfailure", "flakyerror", "rerunfailure", "rerunerror"}
_OUTPUT = {"system-out", "system-err"}
SEED_NAMES = ("seed", "random_seed", "random-seed", "randomseed")
_KEPT_PROPERTIES = {
    "os.name", "go.version", "browser", "browsername", "sun.java.command", "capabilities",
    *SEED_NAMES,
}  # fmt: skip
_ATTACHMENT = re.compile(r"\[\[ATTACHMENT\|([^\n]{1,1000}?)\]\]")


@dataclass(slots=True)
class StatusElement:
    """A child of a testcase that says how an attempt ended."""

    tag: str
    attributes: Attributes
    text: str = ""
    attachments: list[str] = field(default_factory=list)
    output: str = ""


@dataclass(slots=True)
class CaseElement:
    attributes: Attributes
    notes: list[StatusElement] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)
    output: str = ""


@dataclass(slots=True)
class Suite:
    attributes: Attributes
    parent: "Suite | None"
    cases: list[Attributes] = field(default_factory=list)
    details: dict[int, CaseElement] = field(default_factory=dict)
    """The few cases that have child elements, by their index in `cases`."""
    properties: Attributes = field(default_factory=dict)
    notes: list[StatusElement] = field(default_factory=list)
    """Failures that stand outside any case."""

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    def lineage(self) -> list["Suite"]:
        """Itself, then each suite around it, up to the root element."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def inherited(self, name: str) -> str | None:
        """The nearest attribute or property of that name."""
        found = (each.attributes.get(name) or each.properties.get(name) for each in self.lineage())
        return next(filter(None, found), None)


def parse(stream: BinaryIO, keep_output: bool) -> list[Suite]:
    """Every suite in document order. The first is the root element, whatever its tag."""
    walker = _Walker(keep_output)
    xml_stream.feed(walker.parser, stream)
    del walker.parser  # a cycle, which would keep the whole file for the collector
    return walker.suites


class _Walker:
    def __init__(self, keep_output: bool) -> None:
        self._keep_output = keep_output
        self._printed = ""
        self.suites: list[Suite] = []
        self.parser = xml_stream.new_parser()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self._open: list[str] = []
        self._suite: Suite | None = None
        self._cases: list[Attributes] = []
        self._in_case = False
        self._note: StatusElement | None = None
        self._output_tail = ""

    @property
    def _case(self) -> CaseElement | None:
        if not (self._in_case and self._suite):
            return None
        return self._suite.details.setdefault(len(self._cases) - 1, CaseElement(self._cases[-1]))

    def _start(self, tag: str, attributes: Attributes) -> None:
        if tag == "testcase" and self._suite and not self._in_case:  # nearly always
            self._open.append(tag)
            self._cases.append(attributes)
            self._in_case = True
            return
        tag = tag.rpartition(":")[2].lower()
        self._open.append(tag)
        xml_stream.check_depth(len(self._open))
        if tag == "testcase" and self._suite:
            self._cases.append(attributes)
            self._in_case = True
        elif tag == "testsuite" or not self._suite:
            self.suites.append(Suite(attributes, self._suite))
            self._enter(self.suites[-1])
        elif tag in _NOTES and (case := self._case):
            self._note = StatusElement(tag, attributes)
            case.notes.append(self._note)
            self.parser.CharacterDataHandler = self._note_text
        elif tag in ("failure", "error"):
            self._note = StatusElement(tag, attributes)
            self._suite.notes.append(self._note)
            self.parser.CharacterDataHandler = self._note_text
        elif self._in_case and tag in _OUTPUT:
            self.parser.CharacterDataHandler = self._output
        elif not self._in_case and tag == "property":
            name = attributes.get("name", "").lower()
            if name in _KEPT_PROPERTIES:
                self._suite.properties[name] = attributes.get("value", "")

    def _enter(self, suite: Suite | None) -> None:
        self._suite, self._cases, self._in_case = suite, suite.cases if suite else [], False

    def _end(self, _: str) -> None:
        tag = self._open.pop()
        if tag == "testcase":
            if self._printed:
                self._give_output()
            self._in_case = False
        elif tag == "testsuite" and self._suite:
            self._enter(self._suite.parent)
        elif tag in _NOTES:
            if self._note:
                self._note.text = shorten(self._note.text, MAX_MESSAGE)
            self._note = self.parser.CharacterDataHandler = None
        elif tag in _OUTPUT:
            self._output_tail = ""
            self.parser.CharacterDataHandler = self._note_text if self._note else None
            self._print("\n")

    def _give_output(self) -> None:
        """Gives the captured output to the case, unless it is a plain pass."""
        if self._suite and (case := self._suite.details.get(len(self._cases) - 1)):
            case.output = self._printed
        self._printed = ""

    def _print(self, text: str) -> None:
        if self._keep_output and self._note:
            self._note.output = bounded(self._note.output + text)
        elif self._keep_output and self._in_case:
            self._printed = bounded(self._printed + text)

    def _note_text(self, text: str) -> None:
        if self._note:
            self._note.text += text
            if len(self._note.text) > 8 * MAX_MESSAGE:
                self._note.text = shorten(self._note.text, 4 * MAX_MESSAGE)

    def _output(self, text: str) -> None:
        """Captured output can be huge, and by default only its attachment markers are kept."""
        self._print(text)
        text = self._output_tail + text
        end = 0
        for match in _ATTACHMENT.finditer(text):
            if owner := self._note or self._case:
                owner.attachments.append(match[1])
            end = match.end()
        self._output_tail = text[max(end, len(text) - 1100) :]
