"""What failed attempts leave behind is kept only on request."""

import json
import os
import shutil
from pathlib import Path

import pytest

from flaketui.store import files
from flaketui.store.database import Store
from flaketui.times import DAY
from tests.databases import sql
from tests.explorer import explorer
from tests.reports import ONE_RUN, START, case, junit, now, playwright, write

_KEEP = 'keep = ["output", "screenshots", "traces"]'


def _noisy(at=START):
    output = "acme starts\npassword=hunter2hunter2\n" + "a line\n" * 9000 + "the end"
    entries = (
        f'<testcase classname="shop" name="{name}">{child}<system-out>{output}</system-out></testcase>'
        for name, child in (("pays", "<failure/>"), ("lists", ""))
    )
    return junit("noisy.xml", *entries, at=at)


def _outputs(cli, *flags):
    return {
        row["title"]: row["attempts"][0]["output"]
        for row in cli.rows("results", *flags)
        if row["file"] == "shop"
    }


@pytest.fixture
def kept(cli):
    write("flaketui.toml", _KEEP)
    cli.add(
        shutil.copytree(
            ONE_RUN,
            "run",
            ignore=shutil.ignore_patterns("allure*", "blob*", "ctrf", "play*", "*.xml"),
        )
    )
    cli.add(_noisy())
    shutil.rmtree("run")


def test_nothing_is_kept_until_the_settings_ask(cli):
    cli.add(_noisy(), ONE_RUN / "report.json")
    assert (_outputs(cli), sql("SELECT * FROM files")) == ({"pays": None, "lists": None}, [])
    assert "flaketui.toml" in cli("evidence", "pays", "--since", "all", code=1).stderr
    write("flaketui.toml", 'keep = "Output"')
    assert cli.add("noisy.xml", ONE_RUN / "report.json")["duplicates"] == 2
    assert _outputs(cli)["pays"]
    assert sql("SELECT * FROM files") == []


@pytest.mark.usefixtures("kept")
def test_output_is_redacted_and_cut_in_the_middle(cli):
    output = _outputs(cli)
    assert output["lists"] is None
    assert output["pays"].startswith("acme starts\npassword=[redacted]\n")
    assert output["pays"].endswith("the end")
    assert len(output["pays"]) <= 16_000


@pytest.mark.usefixtures("kept")
def test_files_outlive_their_folder_and_a_merge(cli):
    cli.add("flaketui.db", "--db", "merged.db")
    written = cli("evidence", "waits for the receipt", "--db", "merged.db").stdout.split()
    originals = {each.read_bytes() for each in ONE_RUN.glob("test-results/*/trace.zip")}
    traces = [Path(each).read_bytes() for each in written if each.endswith("trace.zip")]
    assert traces
    assert set(traces) <= originals


@pytest.mark.usefixtures("kept")
def test_prune_and_anonymize_cover_what_is_kept(cli):
    cli("anonymize", "--terms", write("terms.txt", "acme"), "-o", "shared.db")
    assert _outputs(cli, "--db", "shared.db")["pays"].startswith("anonaa starts")
    assert sql("SELECT * FROM files", "shared.db") == []
    assert sql("SELECT count(*) > 0 FROM files") == [(1,)]
    cli.add(junit("later.xml", case("a"), at=now() + DAY // 2))
    cli("prune", "--keep", "all")
    assert sql("SELECT count(*) > 0 FROM files") == [(1,)]
    cli("prune", "--keep", "1h")
    assert sql("SELECT * FROM files") + sql("SELECT * FROM messages") == []


def test_the_oldest_files_make_room(monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 25)
    with Store.temporary() as store:
        files.record(store, [files.KeptFile(str(at), at, b"0123456789") for at in (2, 1, 3)])
        assert files.hashes(store) == ["2", "3"]


def _run_with_trace(at, folder="results"):
    trace = Path(folder, "pays", "trace.zip").absolute()
    trace.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(next(ONE_RUN.rglob("trace.zip")), trace)
    path = playwright(f"{folder}/report.json", {"pays": "x"}, at=at)
    report = json.loads(path.read_text())
    [attempt] = report["suites"][0]["specs"][0]["tests"][0]["results"]
    attempt["attachments"] = [{"name": "trace", "path": str(trace)}]
    write(path, json.dumps(report))
    return trace


@pytest.mark.parametrize("later_run", ["imported", "not imported", "copied with its time"])
def test_triage_gives_no_path_to_a_trace_that_a_later_run_has_overwritten(cli, later_run):
    def outputs(run):
        forms = ("txt", "md", "json")
        return [cli("triage", "--run", run, "--format", each).stdout for each in forms]

    _run_with_trace(START)
    cli.add("results", "--run-id", 1)
    assert all("trace.zip" in each for each in outputs(1))
    trace = _run_with_trace(START + DAY)
    if later_run == "copied with its time":
        os.utime(trace, (0, 0))
    if later_run == "not imported":
        os.utime(trace, (now() / 1000 + 5,) * 2)
    else:
        cli.add("results", "--run-id", 2)
        assert all("trace.zip" in each for each in outputs(2))
    assert not any("trace.zip" in each for each in outputs(1))
    assert "overwritten by a later run" in outputs(1)[0]


def test_a_later_run_in_another_folder_overwrites_nothing(cli):
    for run in (1, 2):
        _run_with_trace(START + run * DAY, f"results{run}")
        cli.add(f"results{run}", "--run-id", run)
    assert "results1/pays/trace.zip" in cli("triage", "--run", 1).stdout


async def test_the_explorer_gives_no_path_to_an_overwritten_trace(cli):
    trace = _run_with_trace(START)
    cli.add("results")
    os.utime(trace, (now() / 1000 + 5,) * 2)
    async with explorer(size=(200, 60)) as driver:
        await driver.press("4")
        for key in ("enter", "enter"):
            screen = await driver.press(key)
            assert "overwritten by a later run" in screen
            assert "trace.zip" not in screen
