"""JSON, with each way that it can be wrong turned into a message."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from flaketui.errors import ReportError

Json = dict[str, Any]


@contextmanager
def shaped_like(kind: str) -> Iterator[None]:
    """Around code that parses a document and trusts its shape."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise ReportError(
            f"the JSON is cut off or damaged at line {error.lineno}, column {error.colno} "
            f"({error.msg.removesuffix(' at')}): get a complete copy, or run the tests again"
        ) from None
    except UnicodeError:
        raise ReportError("the text is not valid UTF-8: save it as UTF-8") from None
    except RecursionError:
        raise ReportError(
            "its JSON nests about 1,000 deep or more, which no test runner does"
        ) from None
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        fault = (
            f"{error} is missing" if isinstance(error, KeyError) else "a field has the wrong type"
        )
        raise ReportError(
            f"not shaped like {kind} ({fault}): have the runner write it again"
        ) from None


def json_lines(stream: BinaryIO, may_be_cut_off: bool = False) -> Iterator[Json]:
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    with io.TextIOWrapper(stream, encoding) as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield json.loads(line)
            except json.JSONDecodeError as error:
                if may_be_cut_off and not line.endswith("\n"):
                    return
                error.lineno = number
                raise
