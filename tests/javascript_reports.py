"""The reports of JavaScript runners, and what they must be read as."""

from pathlib import Path

from flaketui.readers import detect_format
from tests.reports import FIXTURES

JAVASCRIPT = FIXTURES / "javascript"


_CART = {
    "cart total settles": "xx.", "cart is wrong": "xxx", "cart twin": "xxx", "cart twin #2": ".",
    "cart waits": "-", "opens": ".",
}  # fmt: skip


EXPECTED = {
    "jest": {**_CART, "ships": "-", "Test suite failed to run": "x"},
    "vitest": {**_CART, "ships": "-", "stock counts": "-", "Test suite failed to run": "x"},
    "mocha": {**_CART, 'stock "before all" hook for "counts"': "x"},
}


_MARKS = {"passed": ".", "failed": "x", "skipped": "-"}


def read(path, keep_output=False):
    path = Path(path)
    [report] = detect_format(path.name, path.read_bytes()).format.read([path], keep_output)
    return report


def marks(report):
    return {
        each.test.title.replace(" > ", " "): "".join(_MARKS[a.status] for a in each.attempts)
        for each in report.results
    }
