"""Which tests an entry covers, with real pytest and real git."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.reports import write

pytestmark = pytest.mark.usefixtures("lean_pytest")
LIST = Path("flaketui-quarantine.toml")
FLAKY = """import os

def test_health():
    status = 500 if os.environ.get("FAIL") else 200
    assert status == 200
"""


@pytest.fixture
def run(cli, monkeypatch):
    def run_pytest(*flags, fail="", code=0):
        monkeypatch.setenv("FAIL", fail)
        return cli("run", "--", "pytest", "-q", "-p", "no:cacheprovider", *flags, code=code).stderr

    return run_pytest


@pytest.fixture
def commit(git):
    write(".gitignore", "flaketui.db\n__pycache__")

    def commit_all():
        git("add", "-A")
        git("commit", "-qm", "Change")

    return commit_all


@pytest.fixture
def packages(commit):
    for package in ("api", "web"):
        write(f"{package}/pytest.ini", "")
        write(f"{package}/tests/test_app.py", FLAKY)
    commit()


def test_an_entry_covers_one_packages_test(cli, run, packages, monkeypatch, tmp_path):
    monkeypatch.chdir("api")
    run()
    cli("quarantine", "add", "test_health")
    assert "[quarantined]" in run(fail="1")
    monkeypatch.chdir(tmp_path / "web")
    assert "quarantined" not in run(fail="1", code=1)
    assert not cli.rows("triage")[0]["quarantined"]
    assert (
        cli("quarantine", "list", "--format", "pytest").stdout
        == "--deselect=nothing-is-quarantined\n"
    )

    monkeypatch.chdir(tmp_path)
    assert (
        "both have a test named"
        in cli("quarantine", "add", "test_health", "--force", code=1).stderr
    )
    cli("quarantine", "add", "web/tests/test_app.py::test_health", "--force")
    cli("quarantine", "remove", "api/tests/test_app.py::test_health")
    [row] = cli.json("quarantine", "list", "--format", "json")["rows"]
    assert row["path"] == "web/tests/test_app.py"


def test_an_entry_with_no_path_from_the_root_is_not_guessed_at(run, packages, monkeypatch):
    write(
        LIST, '[[test]]\nfile = "tests.test_app"\ntitle = "test_health"\npath = "tests/test_app.py"'
    )
    monkeypatch.chdir("api")
    assert "covers neither" in run(fail="1", code=1)
    shutil.rmtree("../web")
    run(fail="1")


@pytest.fixture
def listed(cli, run, commit):
    write("tests/test_users.py", FLAKY + "\ndef test_other(): pass\n")
    commit()
    run()
    cli("quarantine", "add", "test_health")
    commit()


def _move_the_file():
    Path("tests/test_users.py").rename("tests/test_people.py")


def _move_the_function():
    write("tests/test_users.py", "def test_other(): pass\n")
    write("tests/test_people.py", FLAKY)


@pytest.mark.parametrize("move", [_move_the_file, _move_the_function])
def test_an_entry_follows_a_move_that_git_shows(cli, run, commit, listed, move):
    move()
    commit()
    assert "has moved to tests/test_people.py" in run(fail="1")
    assert cli.by_title()["test_health"]["quarantined"]
    cli("quarantine", "add", "test_health", "--force")
    assert "test_users" not in LIST.read_text()


@pytest.mark.parametrize("stays", [True, False], ids=["the file stays", "the file goes"])
def test_a_new_test_does_not_inherit_a_deleted_ones_entry(cli, run, commit, listed, stays):
    write("tests/test_users.py", "def test_other(): pass\n")
    if not stays:
        Path("tests/test_users.py").unlink()
    write(
        "tests/test_orders.py",
        "import os\n\ndef test_health():\n    raise OSError('down')\n\ndef test_other(): pass\n",
    )
    commit()
    for _ in range(2):
        assert "[quarantined]" not in run(code=1)


def test_where_git_cannot_show_a_move_it_takes_a_rename(
    cli, run, commit, listed, monkeypatch, tmp_path
):
    _move_the_file()
    commit()
    subprocess.run(["git", "clone", "-q", "--depth=1", tmp_path.as_uri(), "ci"], check=True)
    shutil.copy("flaketui.db", "ci")
    monkeypatch.chdir("ci")
    assert "flaketui rename" in run(fail="1", code=1)
    cli("rename", "tests/test_users.py::test_health", "tests/test_people.py::test_health")
    run(fail="1")


RATES = """import os, pytest
def check(name): assert os.environ["FAIL"] != name

@pytest.mark.parametrize("code", ["eur", "a::b[1]"])
def test_rate(code): check(code)
def test_rate_limit(): check("limit")

class TestCart:
    def test_rate(self): check("cart")
class TestCartTotals:
    def test_sum(self): check("totals")
"""


@pytest.mark.parametrize(
    ("node", "covered"),
    [
        ("test_rates.py::test_rate", {"eur", "a::b[1]"}),
        ("test_rates.py::test_rate[a::b[1]]", {"a::b[1]"}),
        ("test_rates.py::TestCart", {"cart"}),
        ("test_rates.py::TestCart::test_rate", {"cart"}),
        ("test_rates.py", {"eur", "a::b[1]", "limit", "cart", "totals"}),
    ],
)
def test_an_entry_may_name_a_function_a_class_or_a_file(cli, run, node, covered):
    write("test_rates.py", RATES)
    write("test_rates_more.py", "def test_more(): pass")
    run()
    cli("quarantine", "add", node)
    assert sum(row["quarantined"] for row in cli.rows("tests")) == len(covered)
    only = subprocess.getoutput("flaketui quarantine list --format pytest --only | xargs pytest -q")
    rest = subprocess.getoutput("flaketui quarantine list --format pytest | xargs pytest -q")
    assert (f"\n{len(covered)} passed" in only, f"\n{6 - len(covered)} passed" in rest) == (
        True,
        True,
    )

    write(
        "test_rates.py",
        RATES.replace('os.environ["FAIL"] != name', 'name not in os.environ["FAIL"].split()'),
    )
    run(fail=" ".join(covered))
    if others := {"eur", "a::b[1]", "limit", "cart", "totals"} - covered:
        said = run(fail=" ".join(others), code=1)
        assert "quarantined" not in said
    cli("quarantine", "remove", node)
    assert "[[test]]" not in LIST.read_text()


def test_names_that_are_stored_masked_or_redacted_match_only_their_own_test(cli, run):
    write(
        "test_a.py",
        "import os, pytest\nclass Cart: pass\n"
        "@pytest.mark.parametrize('x', [Cart()], ids=repr)\ndef test_cart(x): assert not os.environ['FAIL']\n"
        "@pytest.mark.parametrize('x', ['token=abc12345', 'token=xyz67890'])\n"
        "def test_login(x): assert os.environ['FAIL'] not in x.split('=')",
    )
    run(fail="abc12345", code=1)
    for row in cli.rows("tests"):
        if row["failures"]:
            cli("quarantine", "add", row["test_id"], "--force")
    assert "abc12345" not in LIST.read_text()
    run(fail="abc12345")
    run(fail="xyz67890", code=1)
