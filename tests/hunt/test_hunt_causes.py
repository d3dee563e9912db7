"""Each search of a hunt, against a runner that starts no process."""

import shlex
import time
from datetime import date
from pathlib import Path

import pytest

from tests.fake_runner import write_suite
from tests.reports import START, case, junit

pytestmark = pytest.mark.usefixtures("fake_runner")

_CLOCK = "(setup.get(Clock) or Clock('')).start"
CAUSES = {
    "'t15' in before": ("order", "fails after `t15`"),
    "{'t2', 't7'} <= {*before}": ("order", "fails after `t2` and `t7`"),
    "'t3' in before and chance() < 0.6": ("order", "fails after `t3`"),
    "'t4' not in before": ("needs", "fails alone, and passes after `t4`"),
    "'victim' in before": ("repeat", "passes once, and fails when it runs a second time"),
    "setup.get(Seed) == Seed(126)": ("seed", "fails when `random` has the seed 126"),
    f"'T23' in {_CLOCK}": ("clock", "fails at 23:30"),
    "setup.get(Zone) == Zone('Pacific/Pago_Pago')": ("clock", "fails in the time zone Pacific/Pago_Pago"),
    "setup.load and chance() < 0.7": ("load", "fails when the CPU is busy"),
    "'t9' in beside": ("parallel", "fails while `t9` runs on another worker"),
    "(d := setup.get(Delay)) and d.request != 'GET /a' and d.milliseconds > 350": (
        "network", "fails when `GET /b` takes over 400 ms",
    ),
    "chance() < 0.2": ("chance", "fails now and then: nothing that was varied made a difference"),
    "True": ("always", "fails every time"),
}  # fmt: skip


@pytest.mark.parametrize("fails_if", CAUSES)
def test_the_cause_is_named_and_its_command_fails(cli, fails_if):
    write_suite(f"return ({fails_if}) and 'KeyError: 1'")
    found = cli.json("hunt", "victim", "--json")
    cause, sentence = CAUSES[fails_if]
    assert (found["cause"], found["summary"]) == (cause, f"`victim` {sentence}.")
    assert (found["error"], found["same_error"]) == ("KeyError: 1", None)
    words = shlex.split(found["command"])
    cli(*words[words.index("reproduce") :], code=1)


def test_a_healthy_test_gets_no_cause(cli):
    write_suite("return None")
    found = cli.json("hunt", "victim", "--json", code=1)
    assert (found["cause"], found["error"], found["command"]) == ("unknown", None, None)


def test_the_clock_moves_only_days_while_an_hour_explains_the_failure(cli, tmp_path):
    write_suite(
        f"print({_CLOCK}[:10], file=open({str(tmp_path / 'days')!r}, 'a'))\n"
        f"return 'T05' in {_CLOCK} and 'Error'"
    )
    assert cli.json("hunt", "victim", "--json")["cause"] == "clock"
    furthest = date.fromisoformat(max(Path("days").read_text().split()))
    assert 0 <= (furthest - date.today()).days <= 14


def test_a_changed_file_is_put_back_so_that_its_polluter_is_found(cli):
    Path("settings.txt").write_text("usual")
    write_suite("""
        if 't6' in before: (folder / 'settings.txt').write_text('changed')
        return (folder / 'settings.txt').read_text() != 'usual' and 'Error'
    """)
    assert cli.json("hunt", "victim", "--json")["culprits"] == ["t6"]
    assert Path("settings.txt").read_text() == "usual"


def _history(cli, message):
    for number, outcome in enumerate(".x."):
        junit(
            Path(f"{number}.xml"),
            case("victim", outcome, message=message, classname="suite"),
            at=START + number,
        )
        cli.add(f"{number}.xml", "--commit", "abc1234", "--run-id", number)


def test_a_hunt_passes_over_another_error_to_find_the_one_in_the_history(cli):
    _history(cli, "ConnectionError: reset by peer")
    write_suite("""
        if 't2' in before: return "KeyError: 'db'"
        if setup.load: return 'ConnectionError: reset by peer'
    """)
    found = cli.json("hunt", "victim", "--json")
    assert (found["cause"], found["same_error"]) == ("load", True)


def test_a_hunt_says_when_it_reproduced_only_another_error(cli):
    _history(cli, "ConnectionError: reset by peer")
    write_suite("return 't2' in before and \"KeyError: 'db'\"")
    found = cli.json("hunt", "victim", "--json")
    assert (found["cause"], found["error"], found["same_error"]) == (
        "order",
        "KeyError: 'db'",
        False,
    )
    assert "ConnectionError: reset by peer" in found["notes"][0]

    write_suite("return None")
    answer = cli.json("verify", "victim", "--json", code=1)
    assert (answer["failed"], answer["control"]["failed"]) == (0, 6)
    assert "the error in its history is `ConnectionError" in answer["summary"]


def test_a_check_that_runs_out_of_time_names_no_cause(cli, monkeypatch):
    """It passes once and then fails, and time ends as a new process is tried."""
    runs, real = [], time.monotonic
    monkeypatch.setattr(time, "runs", runs, raising=False)
    monkeypatch.setattr(time, "monotonic", lambda: real() + (3600 if len(runs) > 14 else 0))
    write_suite("import time; time.runs.append(1)\nreturn len(time.runs) > 1 and 'Error'")
    found = cli.json("hunt", "victim", "--json", code=1)
    assert (found["cause"], "the budget ran out" in found["summary"]) == ("unknown", True)
