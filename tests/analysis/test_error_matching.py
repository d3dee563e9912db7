import pytest

from flaketui.analysis.error_matching import main_errors, same_error


def pytest_error(headline, *lines):
    frames = "".join(f"\n    def f():\n>       {line}\n\napp.py:3: " for line in lines)
    return f"{headline}\n{frames}\nE       {headline}"


def playwright_error(locator):
    return f"Error: expect(locator).toBeVisible() failed\n\nLocator: {locator}\nTimeout: 5000ms"


SAME = [
    (pytest_error("assert 1 == 2", "assert a == b"), pytest_error("AssertionError: assert 'x' == 'y'", "assert a == b")),
    (pytest_error("ValueError: bad name Alice", "check(name)"), pytest_error("ValueError: bad name Bob", "check(name)")),
    (pytest_error("KeyError: 'db'", "old(line)"), pytest_error("KeyError: 'db'", "new(line)")),
    (pytest_error("assert 1 == 2", "assert a == b"), "assert 3 == 4"),
    ("expected: 2\n  got: 3", "RSpec::ExpectationNotMetError: expected: 2  got: 3"),
    (playwright_error("getByRole('button')"), playwright_error("getByRole('button')") + "\n> 12 | await expect(it)"),
]  # fmt: skip
DIFFERENT = [
    (pytest_error("KeyError: 'db'", "fetch()"), pytest_error("ConnectionError: reset", "fetch()")),
    (pytest_error("assert 1 == 2", "assert a == b"), pytest_error("assert 1 == 2", "assert c == d")),
    (pytest_error("OperationalError: database is locked", "save()", "cursor.execute(sql)"),
     pytest_error("OperationalError: no such table: carts", "save()", "cursor.execute(sql)")),
    (playwright_error("getByRole('button')"), playwright_error("getByText('Total')")),
]  # fmt: skip


@pytest.mark.parametrize("pair", SAME + DIFFERENT)
def test_values_and_the_style_of_traceback_do_not_make_another_error(pair):
    assert same_error(*pair) is same_error(*reversed(pair)) is (pair in SAME)


def test_a_rare_error_is_not_among_the_main_ones():
    messages = ["OSError: full", *["KeyError: 1"] * 6, *["TimeoutError: slow"] * 3, None]
    assert main_errors(messages) == ("KeyError: 1", "TimeoutError: slow")
