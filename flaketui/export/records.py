"""JSON, JSON Lines and CSV, written a row at a time."""

import csv
import io
import json
from collections.abc import Iterable, Iterator

from flaketui.export.request import ExportRequest
from flaketui.present.registry import SUMMARY, VIEWS
from flaketui.views.view import Json, window_json

_OTHER_PANES = SUMMARY[1:]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

dumps = json.JSONEncoder(ensure_ascii=False).encode


def _records(request: ExportRequest, name: str) -> Iterator[Json]:
    return VIEWS["tests" if name == "summary" else name].data.records(
        request.selection, request.limit
    )


def write_json(request: ExportRequest) -> Iterator[str]:
    yield f'{{\n"view": {dumps(request.view)},\n'
    yield f'"window": {dumps(window_json(request.selection.history))},\n'
    if request.view == "summary":
        yield f'"totals": {dumps(request.selection.totals._asdict())},\n'
    elif figures := request.spec.figures:
        for name, value in figures(request.selection).items():
            yield f'"{name}": {dumps(value)},\n'
    yield from json_array("rows", _records(request, request.view))
    for name in _OTHER_PANES if request.view == "summary" else ():
        yield ",\n"
        yield from json_array(name, _records(request, name))
    yield "\n}\n"


def json_array(name: str, records: Iterable[Json]) -> Iterator[str]:
    yield f'"{name}": ['
    separator = "\n"
    for record in records:
        yield f"{separator}  {dumps(record)}"
        separator = ",\n"
    yield "]" if separator == "\n" else "\n]"


def write_jsonl(request: ExportRequest) -> Iterator[str]:
    if request.view != "summary":
        yield from (f"{dumps(record)}\n" for record in _records(request, request.view))
        return
    for name in ("tests", *_OTHER_PANES):
        yield from (f"{dumps({'view': name, **record})}\n" for record in _records(request, name))


def write_csv(request: ExportRequest) -> Iterator[str]:
    return csv_lines(request.spec.data.fields, _records(request, request.view))


def csv_lines(header: Iterable[str], records: Iterable[Json]) -> Iterator[str]:
    yield _csv_line(header)
    for record in records:
        yield _csv_line(map(_csv_cell, record.values()))


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = " ".join(value)
    if isinstance(value, list | dict | bool):
        return dumps(value)
    # The quote stops a spreadsheet from running the cell as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
