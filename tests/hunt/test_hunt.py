"""`hunt` and `verify`, with real pytest. The slower tests are in real/."""

import shlex
import shutil

import pytest

from tests.hunting import POLLUTER, SHOP, VICTIM, copy_the_shop, files, fix_the_shop, shell
from tests.reports import write

pytestmark = pytest.mark.usefixtures("lean_pytest")


def test_a_flake_is_found_reproduced_fixed_proven_and_released(cli):
    copy_the_shop()
    for number, tests in enumerate([f"{VICTIM} {POLLUTER}", f"{POLLUTER} {VICTIM}"] * 2):
        shell(f"pytest {tests} tests/test_search.py -p no:cacheprovider --junitxml=r{number}.xml")
        cli.add(f"r{number}.xml", "--commit", "abc1234", "--run-id", number)
    cli("quarantine", "add", "test_total")
    before, project = cli.by_title()["test_total"], files()

    found = cli.json("hunt", "test_total", "--json")
    assert (found["cause"], found["culprits"]) == ("order", [POLLUTER])
    assert (found["with"], found["without"]["failed"]) == ({"failed": 10, "runs": 10}, 0)
    assert found["command"] == f"pytest {POLLUTER} {VICTIM}"
    # History gave the order, with one test before it.
    assert [each["what"] for each in found["tried"][:3]] == [
        "Alone",
        "After other tests",
        "With and without it",
    ]
    assert files() == project
    assert cli.by_title()["test_total"] == before
    assert [run["kind"] for run in cli.rows("runs")].count("experiment") == 1

    assert (found["error"], found["same_error"]) == (
        "AssertionError: assert 14.4 == 16",
        True,
    )
    assert before["burn_in"] == f"flaketui verify {before['test_id']}"
    verify = shlex.split(before["burn_in"])[1:]
    assert cli.json(*verify, "--json", code=1)["failed"] == 1
    assert cli.by_title("plan")["test_total"]["action"] != "release"
    fix_the_shop()
    assert (
        "is fixed: the old code failed 6 of 6 runs, and the new code 0 of 6" in cli(*verify).stdout
    )
    assert cli.by_title("plan")["test_total"]["action"] == "release"

    shutil.copy(SHOP / "tests/test_settings.py", "tests")
    shell(f"pytest {POLLUTER} {VICTIM} tests/test_search.py --junitxml=again.xml")
    cli.add("again.xml", "--commit", "abc1234", "--run-id", "again")
    assert cli.by_title("plan")["test_total"]["action"] != "release"


@pytest.mark.parametrize(
    ("file", "arguments", "message"),
    [
        ("conftest.py", [], "did not start"),
        ("test_a.py", [], "No module named 'absent'"),
        ("other.py", ["--command", "no-such-runner"], "no-such-runner: No such file"),
        ("other.py", ["--budget", "soon"], "is not a duration"),
        ("other.py", [], "has no test that matches"),
    ],
)
def test_a_runner_that_cannot_start_is_no_failing_test(cli, file, arguments, message):
    write("test_b.py", "def test_b(): pass")
    write(file, "import absent")
    assert message in cli("hunt", "test_a.py::test_it", *arguments, code=2).stderr
