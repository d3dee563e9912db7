"""The views with no terminal. The bytes depend on the data and the options alone."""

from collections.abc import Callable, Iterator
from importlib import import_module

from flaketui.export.request import Request

Writer = Callable[[Request], Iterator[str]]

# By name, so that writing JSON does not pay for loading Rich.
_WRITERS = {
    "txt": "text:write",
    "md": "markdown:write",
    "json": "records:write_json",
    "jsonl": "records:write_jsonl",
    "html": "html:write",
    "ctrf": "ctrf:write",
    "csv": "records:write_csv",
}


def writer(format_name: str) -> Writer:
    module, _, name = _WRITERS[format_name].partition(":")
    found: Writer = getattr(import_module(f"flaketui.export.{module}"), name)
    return found
