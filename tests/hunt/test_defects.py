"""Which leak a hunt names, and in what order it searches, against a runner with no process."""

import time

import pytest

from flaketui.hunt import search
from tests.fake_runner import FakeRunner, write_suite
from tests.reports import case, junit, write

pytestmark = pytest.mark.usefixtures("fake_runner")

LEAKY = """
restored = set((setup.get(Restore) or Restore()).names)
names = ["noise", "a", "b", "more.noise"] * bool(setup.get(Restore))
leaks = tuple(Leak(name, "app.py", at) for at, name in enumerate(names, 1))
return Outcome(bool({}), message="KeyError: 1", leaks=leaks)
"""


@pytest.mark.parametrize(
    ("fails_if", "names"),
    [
        ("'t3' in before and 'a' not in restored", ["a"]),
        ("'t3' in before and not {'a', 'b'} <= restored", ["a", "b"]),
        ("'t3' in before and 'b' not in restored and chance() < 0.6", ["b"]),
        ("'victim' in before and 'b' not in restored", ["b"]),
        ("'t4' not in before or 'a' in restored", ["a"]),
        ("'t3' in before", []),
        ("'t3' in before and chance() < 0.5", []),
        ("'t3' in before and chance() < (0.3 if 'a' in restored else 1)", []),
    ],
)
def test_only_state_that_an_experiment_confirms_is_named(cli, fails_if, names):
    write_suite(LEAKY.format(fails_if))
    found = cli.json("hunt", "victim", "--json")
    assert [each["name"] for each in found["state"]] == names
    assert all(f"`{each}` changed (app.py:" in found["summary"] for each in names)
    assert found["patch"] is None


def test_other_tests_with_the_same_leak_are_told_from_those_with_another(cli):
    same, other = (
        "{'t3', 't5', 't12'} & {*before} and 'a' not in restored",
        "'t1' in before and 'b' not in restored",
    )
    write_suite(LEAKY.format(f"({same}) or ({other})"))
    found = cli.json("hunt", "victim", "--json")
    assert {*found["culprits"], *found["other_culprits"]} == {"t3", "t5", "t12"}
    assert (
        found["notes"][0]
        == "It also fails after `t1`, which leaves `a` changed (app.py:2) and `b` changed (app.py:3)."
    )


def first_search(cli, *options):
    return cli.json("hunt", "victim", "--json", *options, code=1)["tried"][1]["what"]


def test_the_search_that_is_asked_for_comes_first(cli):
    write_suite("return None")
    assert first_search(cli) == "With each request slow"
    assert first_search(cli, "--try", "load") == "Under CPU load"


def test_an_error_that_names_a_date_puts_the_clock_first(cli):
    write_suite("return None")
    failed = case(
        "victim", "x", message="AssertionError: '2027-01-31' != '2027-02-01'", classname="suite"
    )
    cli.add(junit("r.xml", failed))
    assert first_search(cli) == "At noon on an ordinary day"


def test_a_command_with_workers_has_tests_run_beside_it_before_the_slower_searches(
    cli, monkeypatch
):
    monkeypatch.setattr(
        FakeRunner, "capabilities", FakeRunner.capabilities._replace(uses_workers=True)
    )
    write_suite("return None")
    tried = [each["what"] for each in cli.json("hunt", "victim", "--json", code=1)["tried"]]
    assert tried.index("Beside other tests") < tried.index("With other random seeds")


def test_a_cheap_search_does_not_wait_for_a_slow_suite(cli, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_TURN_S", 0.05)
    slept, now = [0.0], time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + slept[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: slept.append(slept.pop() + seconds))
    write_suite(
        "__import__('time').sleep(len(before) > 1)\nreturn setup.get(Zone) and 'KeyError: 1'"
    )
    found = cli.json("hunt", "victim", "--json")
    assert found["cause"] == "clock"
    assert "After each other test" not in [each["what"] for each in found["tried"]]


def test_the_patch_option_never_writes_over_another_kind_of_file(cli):
    write("app.py", "x = 1\n")
    assert "is not a patch" in cli("hunt", "victim", "--patch", "app.py", code=2).stderr
