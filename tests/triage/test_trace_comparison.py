"""Real traces of a race, from import to triage, `flaketui trace`, sharing and the hunt's hints."""

import json
import shutil
from pathlib import Path

import pytest

from flaketui.ingest.passing_traces import worth_comparing
from flaketui.model import Attachment, Attempt, Environment, Result, Slot, Test
from flaketui.trace_timeline import Role
from flaketui.traces import digest_trace
from tests.databases import sql
from tests.fake_runner import write_suite
from tests.reports import FIXTURES, START, case, junit, write
from tests.traced_race import FAILED, PASSED, PASSWORD, traced_report

IN_ORDER = "When it passed, they came in order."


def _triaged(cli, *flags):
    [row] = cli.json("triage", "--format", "json", *flags)["rows"]
    return row


def test_triage_names_the_race_after_its_traces_are_gone(cli):
    cli.add(run := traced_report())
    shutil.rmtree(run)
    row = _triaged(cli)
    assert (row["diagnosis"], row["label"], row["owner"]) == (
        "stale_response",
        "actual_bug",
        "developers",
    )
    assert row["evidence"].startswith("auth.spec.ts:7: The earlier GET /api/session")
    assert IN_ORDER in row["evidence"]
    assert row["fix"] in cli("triage").stdout
    assert "AbortController" in cli("triage", "--format", "md").stdout


def test_nothing_that_was_typed_is_stored(cli):
    cli.add(traced_report())
    stored = Path("flaketui.db").read_bytes()
    assert b"getByLabel('Password')" in stored
    assert PASSWORD.encode() not in stored
    assert b"sam@shop" not in stored


@pytest.mark.parametrize("version", ["1.45.3", "1.53.2", "1.66.1"])
def test_each_version_gives_the_calls_and_requests(version):
    timeline = digest_trace(FIXTURES / "traces" / f"{version}.zip").timeline
    inputs = [each for each in timeline.calls if each.role == Role.INPUT]
    assert {"fill", "click"} <= {each.name for each in inputs}
    assert all(each.place.startswith("login.spec.js:") for each in inputs)
    assert all(each.start <= each.at <= each.end for each in inputs)
    assert any(each.name == "toContainText" and each.role == Role.WAIT for each in timeline.calls)
    assert sum(each.failed for each in timeline.calls) == 1
    assert any(each.writes and each.own for each in timeline.requests)
    assert "horse" not in timeline.dumps()


def test_the_failing_trace_alone_says_what_it_shows(cli):
    cli.add(traced_report(traced=["failed"]))
    row = _triaged(cli)
    assert row["diagnosis"] == "stale_response"
    assert IN_ORDER not in row["evidence"]


def test_a_test_that_fails_both_times_has_no_diagnosis(cli):
    cli.add(traced_report(marks="xx"))
    assert (_triaged(cli)["diagnosis"], _triaged(cli)["fix"]) == (None, None)


def test_a_pass_in_another_run_of_the_commit_is_compared(cli):
    cli.add(traced_report("one"), "--commit", "a" * 40, "--run-id", "1")
    cli.add(traced_report("two", marks="xx", at=START + 10**6), "--commit", "a" * 40, "--run-id", "2")  # fmt: skip
    assert IN_ORDER in _triaged(cli, "--run", "2")["evidence"]


def test_with_only_the_retrys_trace_the_setting_is_named(cli):
    cli.add(traced_report(traced=["passed"]))
    for said in (_triaged(cli)["evidence"], cli("trace", PASSED).stdout):
        assert "on-first-retry" in said
        assert "retain-on-failure-and-retries" in said


@pytest.mark.parametrize("traces", [(FAILED, PASSED), (PASSED, FAILED)])
def test_the_command_compares_two_traces(cli, traces):
    found = cli.json("trace", *traces, "--format", "json")
    assert found["diagnosis"] == "stale_response"
    assert found["differences"][0].startswith("GET /api/session was answered after the newer")
    assert bool(found["note"]) == (traces[0] == PASSED)
    for format_name in ("txt", "md"):
        lines = cli("trace", *traces, "--format", format_name).stdout.splitlines()
        assert "GET /api/session" in next(each for each in lines if each.strip().startswith(">"))


@pytest.mark.parametrize(
    ("traces", "said"),
    [
        ((FAILED, FAILED), "No diagnosis: it failed each time"),
        ((PASSED, PASSED), "Nothing failed in the other one either"),
        ((FIXTURES / "traces" / "1.66.1.zip", PASSED), "not of one test"),
    ],
)
def test_the_command_says_when_two_traces_cannot_be_compared(cli, traces, said):
    assert said in cli("trace", *traces).stdout


def test_timelines_survive_merging_and_sharing(cli):
    cli.add(traced_report())
    cli.add("flaketui.db", "--db", "merged.db")
    cli("push", "remote")
    cli("pull", Path("remote").resolve(), "--since", "all", "--db", "pulled.db")
    for db in ("merged.db", "pulled.db"):
        assert _triaged(cli, "--db", db)["evidence"] == _triaged(cli)["evidence"]


def test_anonymizing_rewrites_timelines_and_keeps_the_diagnosis(cli):
    cli.add(traced_report())
    cli("anonymize", "--terms", write("terms.txt", "session = visit\n"), "-o", "public.db")
    assert b"/api/session" not in Path("public.db").read_bytes()
    assert "The earlier GET /api/visit" in _triaged(cli, "--db", "public.db")["evidence"]


def test_a_known_secret_is_hidden_in_timelines(cli, monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "session has expired")
    cli.add(traced_report())
    assert b"session has expired" not in Path("flaketui.db").read_bytes()


def test_pruning_drops_timelines_with_their_runs_and_only_then(cli):
    held = "SELECT count(*) FROM messages WHERE text LIKE '%\"calls\"%'"
    cli.add(traced_report())
    cli.add(junit("old.xml", case("a", "x"), at=START - 10**10))
    cli("prune", "--keep", "5d")
    assert sql(held) == [(2,)]
    cli.add(junit("new.xml", case("a", "x"), at=START + 10**9))
    cli("prune", "--keep", "5d")
    assert sql(held) == [(0,)]


def test_only_the_passes_near_a_flake_are_read():
    trace = (Attachment("trace", None, "trace.zip"),)

    def result(name, started_at, *statuses):
        attempts = [Attempt(each, 1000, attachments=trace) for each in statuses]
        slot = Slot(started_at=started_at)
        return Result.of(Test.named("a.spec.ts", name), Environment(), attempts, slot=slot)

    results = [result(f"t{number}", START + number * 1000, "passed") for number in range(30)]
    flake, broken = result("f", START + 19_500, "failed", "passed"), result("t29", START, "failed")
    assert worth_comparing([*results, flake], [30]) == [15, 16, 17, 18, 19, 20]
    assert worth_comparing([*results, broken], [30]) == [0, 29]
    assert worth_comparing([*results, result("b", START + 9000, "failed")], [30]) == []


@pytest.mark.usefixtures("fake_runner")
def test_a_hunt_first_delays_the_request_that_the_traces_name(cli):
    report = traced_report() / "report.json"
    content = json.loads(report.read_text())
    content["suites"][0] |= {"title": "suite", "file": "suite"}
    write(report, json.dumps(content))
    cli.add(report)
    sql("UPDATE tests SET runner = 'pytest'")  # which the fake runner stands in for
    write_suite(
        """
        if setup.conditions: print(setup.conditions[0], file=open(LOG, 'a'), flush=True)
        return (d := setup.get(Delay)) and d.request == 'GET /api/session' and 'boom'
        """.replace("LOG", repr(str(Path("tried").resolve()))),
        tests=["user login", "other"],
    )
    found = cli.json("hunt", "user login", "--json")
    assert (found["cause"], found["culprits"]) == ("network", ["GET /api/session"])
    assert "GET /api/session" in Path("tried").read_text().splitlines()[0]
