"""The cache of verdicts, and the SQL views that it feeds."""

import asyncio
import json
import shutil
import sqlite3
import threading
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from unittest.mock import PropertyMock, patch

import pytest

from flaketui.cli.explore import _read_preview
from flaketui.history import cache
from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.history.window import Since
from flaketui.store import verdicts
from flaketui.store.database import Store
from flaketui.times import DAY
from flaketui.tui.app import Explorer
from flaketui.tui.loader import DataLoader
from flaketui.workspace.project import Project
from tests.explorer import Driver
from tests.reports import ONE_RUN, SAMPLE, START, case, history, junit, write

DB = Path("flaketui.db")
TESTS = {"pays": ".~..~.~.", "ships": "....xxxx", "lists": "........"}


def query(statement, *values):
    with closing(sqlite3.connect(DB)) as sql, sql:
        sql.row_factory = sqlite3.Row
        return [dict(row) for row in sql.execute(statement, values)]


def uncached(cli, *arguments):
    with patch.object(cache, "_is_cacheable", return_value=False):
        return cli("export", *arguments).stdout


@pytest.mark.parametrize("format_name", ["txt", "md"])
def test_a_second_export_judges_no_test_and_prints_the_same(cli, format_name):
    history({**TESTS, **{f"test {number}": "..~" for number in range(250)}})
    arguments = "export", "tests", "--format", format_name, "--limit", 230
    first = cli(*arguments).stdout
    with patch("flaketui.history.history.assess", side_effect=AssertionError):
        assert cli(*arguments).stdout == first


def test_the_verdicts_view_has_the_plain_fields_of_export_tests(cli):
    shutil.copy(SAMPLE, DB)
    query("DELETE FROM cache_state")
    exported = cli.json("export", "tests", "--format", "json")["rows"]
    stored = query("SELECT * FROM verdicts")
    nested = {"fails_with", "owners", "environments", "former_ids", "conditions"}
    for row, expected in zip(stored, exported, strict=True):
        assert row.pop("stale") == 0
        row["evidence"] = json.loads(row["evidence"])
        assert row == {name: value for name, value in expected.items() if name not in nested}


def test_the_samples_cache_is_what_this_algorithm_gives():
    """If this fails, raise `ALGORITHM_VERSION` and run `make sample`."""
    with Store.open(SAMPLE) as store:
        selection = Selection.read(History(store, Project(SAMPLE.parent)), "30d", "")
        fresh = cache.prepare_update(selection)
        assert verdicts.read_state(store) == fresh.state
        assert list(cache.rows(store, fresh.state)) == fresh.rows
        families = selection.history.signatures(selection.history.failures)
        with store.reading() as sql:
            stored = dict(sql.execute("SELECT * FROM cached_families"))
        assert all(stored[key] == each.family for key, each in families.items() if key)


_CHANGES = {
    "a new run": lambda cli: cli.add(junit("new.xml", case("lists", "~"), at=START + DAY)),
    "a late report": lambda cli: cli.add(junit("new.xml", case("new", "~")), "--run-id", "0"),
    "a prune": lambda cli: cli("prune", "--keep", "3h"),
    "a rename": lambda cli: cli("rename", "pays", "renamed"),
    "the trunk": lambda _: write("flaketui.toml", 'trunk = "b"'),
    "the owners": lambda _: write("CODEOWNERS", "* @shop"),
    "an edit": lambda _: query("UPDATE runs SET kind = 'experiment' WHERE label = '1'"),
    "deleted rows": lambda _: query("DELETE FROM cached_verdicts WHERE rank = 0"),
}


@pytest.mark.parametrize("change", _CHANGES)
def test_an_export_is_never_stale(cli, change):
    history({**TESTS, "pays": ".~..~.", "renamed": "      ~."}, branches="aaaaaaab")
    cli("export", "tests")
    _CHANGES[change](cli)
    expected = uncached(cli, "tests")
    assert [cli("export", "tests").stdout for _ in range(2)] == [expected, expected]
    assert {row["stale"] for row in query("SELECT stale FROM verdicts")} == {0}


def test_another_version_of_the_algorithm_is_not_trusted(cli):
    history(TESTS)
    expected = cli("export", "tests").stdout
    query("UPDATE cached_verdicts SET red_runs = 99")
    query("UPDATE cached_families SET family = 'old'")
    assert cli("export", "tests").stdout != expected
    query("UPDATE cache_state SET algorithm = 0")
    assert _read_preview(DB, Since.parse("30d")) is None
    assert cli("export", "tests").stdout == expected
    assert not query("SELECT * FROM results WHERE family = 'old'")


def test_sql_users_see_when_the_verdicts_are_stale_or_quarantine_changed(cli):
    history(TESTS)
    cli("export", "tests")
    cli("quarantine", "add", "pays")
    cli("export", "tests", "--filter", "ships", "--sort", "name")
    assert query("SELECT title FROM verdicts WHERE quarantined") == [{"title": "pays"}]
    assert len(query("SELECT * FROM verdicts WHERE NOT stale")) == 3
    _CHANGES["a new run"](cli)
    assert len(query("SELECT * FROM verdicts WHERE stale")) == 3


@pytest.mark.parametrize("flags", [("--since", "2h"), ("--until", "2h"), ("--filter", "branch:a")])
def test_other_windows_and_scopes_neither_use_nor_replace_the_cache(cli, flags):
    history(TESTS, branches="aaaabbbb")
    cli("export", "tests")
    before = DB.read_bytes()
    assert cli("export", "tests", *flags).stdout == uncached(cli, "tests", *flags)
    assert DB.read_bytes() == before


def test_a_database_that_is_tracked_read_only_or_locked_is_left_alone(cli, git):
    history(TESTS)
    expected, before = uncached(cli, "tests"), DB.read_bytes()
    with patch.object(Store, "is_writable", PropertyMock(return_value=False)):
        assert cli("export", "tests").stdout == expected
    with closing(sqlite3.connect(DB)) as importer:
        importer.execute("BEGIN IMMEDIATE")
        assert cli("export", "tests").stdout == expected
    git("add", "--force", DB.name)
    assert cli("export", "tests").stdout == expected
    assert DB.read_bytes() == before


def test_results_shows_order_worker_and_error_family(cli):
    cli.add(ONE_RUN / "report.json")
    cli("export", "tests")
    names = "test_id", "project", "position", "worker"
    stored = query(f"SELECT {', '.join(names)} FROM results")
    exported = [{name: row[name] for name in names} for row in cli.rows("results")]
    assert sorted(stored, key=str) == sorted(exported, key=str)
    assert any(row["position"] and row["worker"] for row in stored)
    families = {row["family"] for row in query("SELECT family FROM results WHERE message NOT NULL")}
    assert families
    assert families <= {row["family"] for row in cli.rows("errors")}


def test_one_tests_results_are_found_by_index():
    history(TESTS)
    plan = query("EXPLAIN QUERY PLAN SELECT * FROM results WHERE test_id = ?", "0")
    assert any("outcomes USING PRIMARY KEY (execution=? AND test=?)" in e["detail"] for e in plan)


@asynccontextmanager
async def held_explorer():
    """The full load waits until the event is set."""
    go_on, since = threading.Event(), Since.parse("30d")

    def open_history():
        assert go_on.wait(60)
        return History(Store.open(DB), Project.around(Path.cwd(), DB))

    loader = DataLoader(open_history, since, partial(_read_preview, DB, since))
    app = Explorer(loader)
    with closing(loader):
        async with app.run_test(size=(100, 24)) as pilot:
            while not app.busy("load"):
                await pilot.pause(0.01)
            try:
                yield Driver(app, pilot), go_on
            finally:
                go_on.set()


async def test_the_explorer_paints_cached_rows_first_and_keeps_the_cursor(cli):
    history(TESTS)
    cli("export", "tests")
    async with held_explorer() as (ui, go_on):
        assert "1 flaky · 1 broken" in ui.screen
        assert "Stale" not in ui.screen
        ui.type_ahead("j")
        while "ships" not in ui.cursor:
            await ui.pilot.pause(0.01)
        previewed = ui.cursor
        go_on.set()
        await ui.app.settled()
        assert ui.cursor == previewed
        assert "History" in ui.screen


async def test_paging_copying_filtering_and_the_help_do_not_wait_for_the_first_load(cli):
    history(TESTS)
    cli("export", "tests")
    async with held_explorer() as (ui, go_on):

        async def shows(words, *keys):
            ui.type_ahead(*keys)
            async with asyncio.timeout(30):
                while words not in ui.screen:
                    await ui.pilot.pause(0.01)

        await shows("3 of 3", "G")
        await shows("1 of 3", "pageup")
        await shows("Copied: ", "y")
        await shows("Theme: light", "t")
        await shows("enter Keep", "/")
        await shows("Open what is under the cursor", "enter", "?")
        assert ui.app.selection is None
        go_on.set()
        assert "1 flaky · 1 broken" in await ui.press("escape")


async def test_the_explorer_marks_stale_rows_and_refreshes_them(cli):
    history(TESTS)
    cli("export", "tests")
    _CHANGES["a new run"](cli)
    async with held_explorer() as (ui, go_on):
        assert "Stale, refreshing… · 1 flaky" in ui.screen
        go_on.set()
        await ui.app.settled()
        assert "2 flaky" in ui.screen
        assert "Stale" not in ui.screen
    assert len(query("SELECT * FROM verdicts WHERE verdict = 'flaky' AND NOT stale")) == 2


def test_a_preview_folds_long_broken_tests(cli):
    history({**TESTS, **{f"old {number}": "x" * 8 for number in range(6)}}, step=2 * DAY)
    cli("export", "tests")
    preview = _read_preview(DB, Since.parse("30d"))
    assert [row.test.title for row in preview.rows] == ["pays", "ships", "lists"]
    assert (preview.folded, preview.fold_at) == (6, 1)
