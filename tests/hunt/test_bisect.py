"""`bisect` in a real repository, against a runner that starts no process."""

from pathlib import Path

import pytest

from tests.fake_runner import TESTS, write_suite
from tests.reports import write

pytestmark = pytest.mark.usefixtures("fake_runner")

POLLUTED = "return 't3' in before and 'Error'"


def committed(git, versions):
    commits = []
    for number, version in enumerate(versions):
        body, tests = version if isinstance(version, tuple) else (version, TESTS)
        write_suite(f"{body}  # {number}", tests)
        git("add", "suite.py")
        git("commit", "-qm", f"Change {number}")
        commits.append(git("rev-parse", "HEAD"))
    return commits


@pytest.mark.parametrize("flaky", [POLLUTED, "return chance() < 0.3 and 'Error'"])
def test_it_names_the_commit_and_leaves_the_repository_alone(cli, git, flaky):
    commits = committed(git, ["return None"] * 5 + [flaky] * 4)
    state = git("reflog"), Path(".git/index").read_bytes()
    found = cli.json("bisect", "victim", "--good", commits[0], "--json")
    assert (found["commit"], "Change 5" in found["summary"]) == (commits[5], True)
    assert (git("reflog"), Path(".git/index").read_bytes()) == state


def test_a_flake_may_come_with_the_test(cli, git):
    commits = committed(git, [("return None", ["t3"])] * 3 + [POLLUTED] * 3)
    assert cli.json("bisect", "victim", "--good", commits[0], "--json")["commit"] == commits[3]


def test_no_commit_is_blamed_for_an_older_flake(cli, git):
    commits = committed(git, [POLLUTED] * 4)
    assert "No commit is to blame" in cli("bisect", "victim", "--good", commits[0]).stdout


def test_commits_that_cannot_run_leave_suspects(cli, git):
    commits = committed(git, ["return None"] * 2 + ["return ("] + [POLLUTED] * 2)
    found = cli.json("bisect", "victim", "--good", commits[0], "--json", code=1)
    assert {each["commit"] for each in found["suspects"]} == set(commits[2:4])


def test_a_commit_has_the_env_file_and_not_what_was_built_from_later_code(cli, git):
    write(".gitignore", ".env\ndist\n")
    write(".env", "MODE=mine")
    write("dist/app.js", "")
    built = "(folder / '.env').write_text((folder / '.env').read_text() + '#')\n"
    built += "if (folder / 'dist').exists(): return 't3' in before and 'Error'\n"
    commits = committed(git, [f"{built}return None"] * 2 + [built + POLLUTED] * 2)
    assert cli.json("bisect", "victim", "--good", commits[0], "--json")["commit"] == commits[2]
    assert Path(".env").read_text() == "MODE=mine"
