"""What is remembered or indexed for the sake of speed must change no answer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from codeowners import CodeOwners
from hypothesis import given
from hypothesis import strategies as st

from flaketui.analysis.signatures import signature_of
from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.store.database import Store
from flaketui.views import tests
from flaketui.workspace.owners import Owners
from flaketui.workspace.project import Project
from tests.databases import assert_summaries_match_the_rows
from tests.reports import SAMPLE, START, case, history, junit


def _source(store):
    return History(store, Project(Path.cwd()))


def test_a_window_is_judged_alike_whatever_was_read_before():
    asked = [("all", ""), ("7d", ""), ("7d", "browser:webkit"), ("30d", "browser:webkit")]
    fields = [name for name in tests.VIEW.fields if name != "conditions"]

    def records(selection):
        return [[tests.VIEW.fields[name](row) for name in fields] for row in selection.tests]

    with Store.open(SAMPLE) as store:
        shared = _source(store)
        selections = [Selection.read(shared, *each) for each in asked]
        assert selections[0].history.unfiltered is selections[1].history.unfiltered
        for selection, each in zip(selections, asked, strict=True):
            assert records(selection) == records(Selection.read(_source(store), *each))


def test_another_window_sees_what_was_imported_meanwhile(cli):
    history({"pays": "..."})
    with Store.open(Path("flaketui.db")) as store:
        source = _source(store)
        before = Selection.read(source, "30d", "")
        # It joins a stored run, so that the runs stay the same.
        cli.add(junit("late.xml", case("ships", "~"), at=START), "--run-id", "0")
        after = Selection.read(source, "all", "")
        assert len(after.history.runs) == len(before.history.runs)
        assert [len(each.tests) for each in (before, after)] == [1, 2]


def test_a_quoted_line_of_source_keeps_its_port():
    message = "AssertionError: expected true\n> 7 | expect(up('localhost:{}')).toBe(true)"
    for port in (3000, 3001):
        assert f"localhost:{port}" in signature_of(message.format(port)).text


@pytest.mark.parametrize("threads", [None, "3"])
def test_a_runner_inherits_the_users_own_number_of_threads(threads):
    script = "import os, flaketui.arrays; print(os.environ.get('OPENBLAS_NUM_THREADS'))"
    own = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    own |= {"OPENBLAS_NUM_THREADS": threads} if threads else {}
    done = subprocess.run([sys.executable, "-c", script], env=own, capture_output=True, text=True)
    assert done.stdout.strip() == str(threads)


_PATTERNS = st.builds(
    lambda start, parts, end: start + "/".join(parts) + end,
    st.sampled_from(["", "/"]),
    st.lists(
        st.sampled_from(["a", "b", "a.py", "*", "**", "*.py", "?", "a[ab]", r"a\ b"]),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["", "/"]),
)
_PATHS = st.lists(st.sampled_from(["a", "b", "ab", "a.py", "a b"]), min_size=1, max_size=4).map(
    "/".join
)


@given(st.lists(_PATTERNS, max_size=8), st.lists(_PATHS, min_size=10, max_size=20))
def test_owners_are_those_that_trying_every_rule_gives(patterns, paths):
    text = "\n".join(f"{pattern} @team{number}" for number, pattern in enumerate(patterns))
    owners, every_rule = Owners(text, on_gitlab=False), CodeOwners(text)
    for path in paths:
        assert list(owners.of(path)) == [name for _, name in every_rule.of(path)]


def test_many_shards_that_share_a_set_up_test_are_one_whole_run(cli):
    for shard in range(70):
        own = (case(f"test {shard}.{number}", ".x"[number == shard]) for number in range(3))
        junit(f"r/{shard}.xml", case("signs in", ".x"[shard == 50]), *own, at=START + shard * 1000)
    assert cli.add("r")["runs"] == 1
    [run] = cli.rows("runs")
    assert (run["passed"], run["failed"]) == (70 * 4 - 4, 4)
    assert_summaries_match_the_rows("flaketui.db")
