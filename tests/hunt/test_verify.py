"""`verify` and its control, against a runner that starts no process."""

import json
import shutil
import time
from pathlib import Path

import platformdirs
import pytest

from tests.fake_runner import TESTS, write_suite

pytestmark = pytest.mark.usefixtures("fake_runner")

POLLUTED = "return 't3' in before and 'KeyError: 1'"
FIXED = "return None"


def hunted(cli, body=POLLUTED):
    write_suite(body)
    cli("hunt", "victim")


def cannot_tell(cli):
    answer = cli.json("verify", "victim", "--json", code=1)
    assert answer["summary"].startswith("Cannot tell"), answer
    return answer["summary"]


@pytest.mark.parametrize("hunted_code", ["outside git", "committed", "uncommitted", "untracked"])
@pytest.mark.parametrize("fix_is_committed", [False, True])
def test_the_hunted_code_is_the_control(cli, request, hunted_code, fix_is_committed):
    git = request.getfixturevalue("git") if hunted_code != "outside git" else lambda *_: None
    if hunted_code != "untracked":
        write_suite(POLLUTED if hunted_code == "committed" else "return None  # earlier")
        git("add", "suite.py")
        git("commit", "-qm", "Add the suite")
    hunted(cli)
    write_suite(FIXED)
    if fix_is_committed:
        git("add", "suite.py")
        git("commit", "-qm", "Fix it")
    answer = cli.json("verify", "victim", "--json")
    assert (answer["control"], answer["runs"]) == ({"failed": 6, "runs": 6}, 6)
    assert answer["confidence"] > 0.999


def test_a_rare_failure_takes_more_runs_of_both(cli):
    hunted(cli, "return chance() < 0.1 and 'Error'")
    write_suite(FIXED)
    answer = cli.json("verify", "victim", "--json")
    assert min(answer["runs"], answer["control"]["runs"]) > 60
    assert answer["confidence"] > 0.999


def test_an_edit_that_fixes_nothing_is_not_fixed(cli):
    hunted(cli)
    write_suite(f"{POLLUTED}  # edited")
    assert "is not fixed" in cli("verify", "victim", code=1).stdout


def test_a_failure_that_has_moved_to_another_polluter_is_not_fixed(cli):
    hunted(cli)
    write_suite(POLLUTED.replace("t3", "t12"))
    assert "but it still fails after `t12`" in cli("verify", "victim", code=1).stdout


@pytest.mark.parametrize("edit", ["", "  # edited"])
def test_a_cause_that_is_only_absent_proves_nothing(cli, monkeypatch, edit):
    body = "import os\nreturn 't3' in before and os.environ.get('ERROR')"
    monkeypatch.setenv("ERROR", "KeyError: 1")
    hunted(cli, body)
    monkeypatch.delenv("ERROR")
    write_suite(body + edit)
    assert ("no longer fails either" if edit else "no source file has changed") in cannot_tell(cli)


def test_a_cause_that_goes_away_half_way_through_proves_nothing(cli, monkeypatch):
    monkeypatch.setattr(time, "left", iter(range(1, 10**6)), raising=False)
    hunted(cli, "import time\nreturn 't3' in before and next(time.left, 0) and 'Error'")
    monkeypatch.setattr(time, "left", iter([1, 1, 1]))
    write_suite(FIXED)
    assert "no longer fails either" in cannot_tell(cli)


def test_the_control_must_fail_with_the_same_error(cli, monkeypatch):
    monkeypatch.setenv("ERROR", "KeyError: 1")
    hunted(cli, "import os\nreturn 't3' in before and os.environ['ERROR']")
    monkeypatch.setenv("ERROR", "OSError: disk full")
    write_suite(FIXED)
    assert "another error, `OSError: disk full`" in cannot_tell(cli)


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [
        ("Outcome(None)", "it was skipped"),
        ("Outcome(False, others_not_run=setup.before)", "`t3` did not run"),
        ("Outcome(False, others_failed=setup.before)", "`t3` now fails"),
    ],
)
def test_every_test_of_the_condition_must_have_run(cli, outcome, reason):
    hunted(cli)
    write_suite(f"return {outcome}")
    assert reason in cannot_tell(cli)


def test_a_removed_polluter_is_named_beside_the_answer(cli):
    hunted(cli)
    write_suite(FIXED, [each for each in TESTS if each != "t3"])
    assert "The edit removed or renamed `t3`" in cli("verify", "victim").stdout


def test_without_the_hunted_code_there_is_no_proof(cli):
    hunted(cli)
    shutil.rmtree(platformdirs.user_cache_path())
    write_suite(FIXED)
    assert "the code that failed is not on this machine" in cannot_tell(cli)


def test_a_follow_up_search_that_ran_out_of_time_is_named(cli, monkeypatch):
    hunted(cli)
    late, real = [], time.monotonic
    monkeypatch.setattr(time, "late", late, raising=False)
    monkeypatch.setattr(time, "monotonic", lambda: real() + (3600 if late else 0))
    write_suite("import time\nif len(before) > 1: time.late.append(True)")
    answer = cli.json("verify", "victim", "--json")
    assert answer["notes"] == [
        "The search for another polluter did not finish: give it a larger --budget."
    ]


def test_the_database_holds_no_source(cli):
    hunted(cli, f"{POLLUTED}  # a private remark")
    assert b"private remark" not in Path("flaketui.db").read_bytes()
    assert json.loads(cli("verify", "victim", "--json", code=1).stdout)["failed"] == 1
