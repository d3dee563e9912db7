"""Decodes JSON reports into typed records, or refuses the file.

The structure is validated here, so any later exception in a reader is a bug in flaketui.
"""

import io
import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO, TypeVar

import msgspec

from flaketui.errors import ReportError

MAX_JSON_BYTES = 2**30

T = TypeVar("T")
Scalar = str | int | float | bool | None
"""For a field whose type differs between the tools that write it."""

_ESCAPE = re.compile(
    rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)


class Shape(msgspec.Struct, rename="camel", gc=False):
    """The fields that we use of a JSON object. The decoder skips all others."""


def read_json(stream: BinaryIO, shape: type[T], kind: str) -> T:
    check_size(size := stream.seek(0, io.SEEK_END))
    stream.seek(0)
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(3 if encoding == "utf-8-sig" else 0)
    data = stream.read(size)  # With no size, a buffered file holds its bytes twice for a moment.
    if not encoding.startswith("utf-8"):
        try:
            data = data.decode(encoding).encode()
        except UnicodeError:
            raise ReportError(f"the text is not valid {encoding}: get a complete copy") from None
    return decode(data, shape, kind)


def json_lines(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line that holds anything, with its number."""
    check_size(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    # A killed writer may stop inside a character, and then the line is cut off as well.
    with io.TextIOWrapper(stream, encoding, "replace") as lines:
        for number, line in enumerate(lines, 1):
            if not line.isspace():
                yield number, line.encode()


def check_size(size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise ReportError(
            f"its JSON is over {MAX_JSON_BYTES // 2**30} GB: import each shard's own report"
        )


def decode(data: bytes | msgspec.Raw, shape: type[T], kind: str, line: int | None = None) -> T:
    """`line` is where the data stands in a file of JSON lines."""
    try:
        decoded: T = _decoder(shape).decode(data)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        raise misshapen(kind, f"{error}, in line {line}" if line else str(error)) from None
    except msgspec.DecodeError as error:
        # JavaScript writes half a surrogate pair where it cuts a string, and msgspec refuses that.
        mended = _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], bytes(data))
        if mended != bytes(data):
            return decode(mended, shape, kind, line)
        raise _damaged(mended, str(error), line) from None
    except UnicodeError:
        raise ReportError("the text is not valid UTF-8: save it as UTF-8") from None
    except RecursionError:
        raise ReportError(
            "its JSON nests about 1,000 deep or more, which no test runner does"
        ) from None
    return decoded


def convert(value: object, shape: type[T], kind: str) -> T:
    """The same check, for data that came from somewhere other than a JSON file."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise misshapen(kind, str(error)) from None


def misshapen(kind: str, fault: str) -> ReportError:
    return ReportError(f"not shaped like {kind} ({fault}): have the runner write it again")


def text_at(value: object, *keys: str) -> str | None:
    """The string at this path of keys, or None. For user-defined parts of a report, which can hold
    anything."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None


@cache
def _decoder(shape: type[Any]) -> msgspec.json.Decoder[Any]:
    # Not strict, so that a count may be written 2.0 or "2".
    return msgspec.json.Decoder(shape, strict=False)


def _damaged(data: bytes, fault: str, line: int | None) -> ReportError:
    position = re.search(r" \(byte (\d+)\)", fault)
    at = int(position[1]) if position else len(data.rstrip())
    number, column = line or data.count(b"\n", 0, at) + 1, at - data.rfind(b"\n", 0, at)
    cause = fault[: position.start()].rpartition(": ")[2] if position else "it ends too soon"
    return ReportError(
        f"the JSON is cut off or damaged at line {number}, column {column} ({cause}): "
        "get a complete copy, or run the tests again"
    )
