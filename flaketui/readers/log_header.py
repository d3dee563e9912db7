"""What the logs of flaketui's adapters share: a header, then lines."""

from typing import BinaryIO, TypeVar

from flaketui.errors import ReportError
from flaketui.model import RunMetadata, branch_name, commit_id
from flaketui.readers.json_text import Scalar, Shape, decode, json_lines
from flaketui.redaction import clean_name

VERSION = 1


class _Version(Shape):
    flaketui_reporter: Scalar = None
    flaketui_pytest: Scalar = None
    flaketui_adapter: Scalar = None


class _Git(Shape):
    commit: str | None = None
    branch: str | None = None
    subject: str | None = None
    author: str | None = None
    dirty: bool | None = False


class Header(Shape):
    start: int
    os: str
    host: str | None = None
    git: _Git | None = None
    variables: dict[str, str] | None = None
    run_id: str | None = None

    @property
    def metadata(self) -> RunMetadata:
        git = self.git or _Git(dirty=None)
        return RunMetadata(
            run_id=clean_name(self.run_id or "") or None,
            commit=commit_id(git.commit),
            dirty=git.dirty,
            branch=branch_name(git.branch),
            subject=clean_name(git.subject or "") or None,
            author=clean_name(git.author or "") or None,
        )


OwnHeader = TypeVar("OwnHeader", bound=Header)
Line = TypeVar("Line")


def read_log(
    stream: BinaryIO, header: type[OwnHeader], line: type[Line], kind: str
) -> tuple[OwnHeader, list[Line]]:
    (_, first), *rest = json_lines(stream)
    version = decode(first, _Version, kind, 1)
    if (
        version.flaketui_reporter or version.flaketui_pytest or version.flaketui_adapter
    ) != VERSION:
        raise ReportError("a newer reporter wrote it: upgrade flaketui")
    lines = []
    for number, text in rest:
        try:
            lines.append(decode(text, line, kind, number))
        except ReportError:
            if text.endswith(b"\n"):  # A killed run may leave half of its last line.
                raise
    return decode(first, header, kind, 1), lines
