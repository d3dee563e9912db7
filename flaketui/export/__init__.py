"""Writes views as text or files. The same data and options always give the same bytes."""

from collections.abc import Callable, Iterator

from flaketui.export import ctrf, markdown, records, text
from flaketui.export.request import ExportRequest

Writer = Callable[[ExportRequest], Iterator[str]]


def _html(request: ExportRequest) -> Iterator[str]:
    from flaketui.export import html  # No other format should pay for loading Jinja.

    return html.write(request)


WRITERS: dict[str, Writer] = {
    "txt": text.write,
    "md": markdown.write,
    "json": records.write_json,
    "jsonl": records.write_jsonl,
    "csv": records.write_csv,
    "ctrf": ctrf.write,
    "html": _html,
}
