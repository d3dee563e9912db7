"""The patterns that leave Go tests out, and Go's parents and subtests in a JUnit report."""

import re
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.runners.go.wrapper import leaving_out
from tests.reports import write

PATHS = st.lists(st.text("ab|]^-(\\é", max_size=3), min_size=1, max_size=3)


def fits(pattern, path):
    """As testing/match.go: None if no alternative fits, else whether the first needs more parts."""
    alternatives, depth, in_set = [[""]], 0, False
    for token in re.findall(r"\\.|.", pattern):
        in_set = token == "[" or (in_set and token != "]")
        depth += (token == "(") - (token == ")")
        if token == "|" and not (depth or in_set):
            alternatives.append([""])
        elif token == "/" and not (depth or in_set):
            alternatives[-1].append("")
        else:
            alternatives[-1][-1] += token
    fitting = (each for each in alternatives if all(map(re.search, each, path)))
    return next((len(each) > len(path) for each in fitting), None)


@given(st.lists(PATHS, min_size=1, max_size=5), st.lists(PATHS))
def test_exactly_the_listed_tests_and_their_subtests_are_left_out(listed, others):
    names = {"/".join(path) for path in listed}
    run, skip = (leaving_out(names, [], version)[0][0].partition("=")[2] for version in (19, 20))
    near = [
        path
        for each in listed
        for path in (each, each[:1], [*each, "a"], [*each[:-1], each[-1] + "a"], [each[0][:-1]])
    ]
    for path in (*near, *others):
        covered = any(path[: len(each)] == each for each in listed)
        assert (fits(run, path) is None) == covered
        assert (fits(skip, path) is False) == covered


def test_the_users_skip_is_kept_and_their_run_is_never_replaced():
    assert leaving_out({"TestA"}, ["-test.skip=B"], 24)[0] == ["-test.skip=^TestA$|B"]
    assert leaving_out({"TestA"}, ["-test.run=B"], 19) == (["-test.run=B"], [])


def report(*cases):
    """Each case is a name, and then the output if it failed."""
    entries = "".join(
        f'<testcase classname="shop" name="{name}">'
        + "".join(f'<failure message="Failed">{escape(text)}</failure>' for text in output)
        + "</testcase>"
        for name, *output in cases
    )
    version = '<properties><property name="go.version" value="go1.24 linux/amd64"/></properties>'
    return write("go.xml", f'<testsuite name="shop">{version}{entries}</testsuite>')


START, END = "=== RUN   TestA\n", "--- FAIL: TestA (0.00s)\n"


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        (START + END, "passed"),
        (f"{START}    a_test.go:5: wrong\n{END}", "failed"),
        (f"{START}{END}panic: boom\n", "failed"),
        (START, "failed"),
    ],
)
def test_a_parent_stays_failed_only_for_a_reason_of_its_own(cli, output, outcome):
    cli.add(report(("TestA/x", "slow"), ("TestA", output)))
    assert cli.by_title("results")["TestA"]["outcome"] == outcome


def test_a_silent_failure_with_no_failed_subtest_stays(cli):
    cli.add(report(("TestA", START + END), ("TestAB/x", "slow"), ("TestA/x",)))
    assert cli.by_title("results")["TestA"]["outcome"] == "failed"
