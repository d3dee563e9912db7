import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from flaketui.model import Test
from tests.reports import history, write

LIST = Path("flaketui-quarantine.toml")


@pytest.fixture
def troubled():
    history(
        {
            "fails builds": "..x..x...x" * 4,
            "retried": "." * 20 + "~...~....~....~.....",
            "once": "." * 39 + "~",
            "broken": "." * 30 + "x" * 10,
            "mended": "~.~~.~.~~." + "." * 30,
            "fine": "." * 40,
        }
    )


def _plan(cli):
    return {title: row["action"] for title, row in cli.by_title("plan").items()}


def test_the_plan(cli, troubled):
    assert _plan(cli) == {
        "fails builds": "quarantine",
        "retried": "fix",
        "broken": "fix",
        "once": "watch",
    }
    assert "12 flakes in 40 results" in cli.by_title("plan")["fails builds"]["reason"]
    for title in ("mended", "fails builds"):
        cli("quarantine", "add", title)
    assert (_plan(cli)["mended"], _plan(cli)["fails builds"]) == ("release", "fix")


def test_a_broken_test_is_not_quarantined_unless_forced(cli, troubled):
    assert "broken, not flaky" in cli("quarantine", "add", "broken", code=1).stderr
    assert not LIST.exists()
    cli("quarantine", "add", "broken", "--force")
    assert _plan(cli)["broken"] == "fix"


def test_add_renew_and_remove_keep_comments_and_need_no_database_to_list(cli, troubled):
    cli("quarantine", "add", "retried", "--reason", 'a "race"', "--expires", "2020-01-01")
    LIST.write_text("# ours\n" + LIST.read_text())
    cli("quarantine", "add", "once", "--expires", "never")
    assert "ended on 2020-01-01" in cli.by_title("plan")["retried"]["reason"]
    cli("quarantine", "add", "retried", "--expires", "2999-01-01")
    Path("flaketui.db").unlink()
    cli("quarantine", "remove", "once")
    [row] = cli.json("quarantine", "list", "--format", "json")["rows"]
    assert (row["title"], row["reason"], row["expires"], row["expired"]) == (
        "retried",
        'a "race"',
        "2999-01-01",
        False,
    )
    assert LIST.read_text().startswith("# ours\n")


def test_an_unclear_name_lists_the_choices(cli, troubled):
    assert "give one's id" in cli("quarantine", "add", "n", code=1).stderr
    assert "no test matches" in cli("quarantine", "add", "zebra", code=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "[[test]\n",
        '[[test]]\ntitle = "a"',
        '[[tests]]\nfile = "a"',
        '[[test]]\nfile = "a"\ntitle = "a"\nexpires = "1/2/2026"',
    ],
)
def test_a_damaged_list_is_named_and_left_alone(cli, troubled, text):
    LIST.write_text(text)
    assert LIST.name in cli("quarantine", "add", "once", code=1).stderr
    assert LIST.read_text() == text


SUITE = """
import pytest

def test_pay(): pass
def test_payment(): pass
def test_refund(): pass

@pytest.mark.parametrize("x", ["a b", "it's \\"so\\"", "/api[0]", "größe", "a::b", "$(x) and y", "token=abc12345", "token=xyz67890", "a"])
def test_route(x): pass

class TestCart:
    def test_pay(self): pass
    def test_add(self): pass
    def test_add_twice(self): pass
"""


def _pytest(cli, arguments, db, code=None):
    command = (
        f"xargs {shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider --junitxml={db}.xml"
    )
    done = subprocess.run(
        command, shell=True, input=arguments.encode(), capture_output=True, check=False
    )
    assert code in (None, done.returncode)
    cli.add(f"{db}.xml", "--db", db)
    return {row["test_id"]: row for row in cli.rows("tests", "--db", db)}


def test_real_pytest_takes_the_arguments(cli):
    write("tests/test_pay.py", SUITE)
    everything = _pytest(cli, "", "flaketui.db")
    # With no argument, macOS's xargs would run nothing and exit 0.
    nothing, none = (
        cli("quarantine", "list", "--format", "pytest", *flag).stdout for flag in ([], ["--only"])
    )
    assert nothing.strip()
    assert _pytest(cli, nothing, "all.db", code=0).keys() == everything.keys()
    assert _pytest(cli, none, "none.db", code=0) == {}
    chosen = {
        test_id
        for test_id, row in everything.items()
        if row["title"] == "test_add"
        or (row["title"], row["file"]) == ("test_pay", "tests.test_pay")
        or (row["title"].startswith("test_route") and row["title"] != "test_route[a]")
    } - {Test.named("tests.test_pay", "test_route[token=xyz67890]").test_id}
    assert len(chosen) == 9
    for test_id in chosen:
        cli("quarantine", "add", test_id)
    cli("quarantine", "add", "test_refund", "--expires", "2020-01-01")
    without, only = (
        cli("quarantine", "list", "--format", "pytest", *flag).stdout for flag in ([], ["--only"])
    )
    assert _pytest(cli, only, "only.db").keys() == chosen
    assert _pytest(cli, without, "without.db").keys() == everything.keys() - chosen


@pytest.mark.parametrize("start", ["", "test = []\n", 'test = [{file = "a", title = "b"}]\n'])
def test_the_list_survives_being_emptied_and_filled_again(cli, start):
    history({"pays": "~.~.", "lists": ".~.~"})
    write("flaketui-quarantine.toml", start)
    for verb, name in (("add", "pays"), ("remove", "pays"), ("add", "pays"), ("add", "lists")):
        cli("quarantine", verb, name)
    assert [row["quarantined"] for row in cli.rows("tests")] == [True, True]


def test_arguments_come_with_a_word_on_each_test_that_they_cannot_select(cli, git):
    write("e2e/auth.setup.ts", "")
    entries = [
        ("pytest", "tests.test_moved", "test_pay"),
        ("pytest", "app", "test_login[token=abc12345]"),
        ("playwright", "auth.setup.ts", "signs in"),
    ]
    write(
        "flaketui-quarantine.toml",
        "".join(f'[[test]]\nrunner = "{r}"\nfile = "{f}"\ntitle = "{t}"\n' for r, f, t in entries),
    )
    without, only = (
        cli("quarantine", "list", "--format", "pytest", *flag) for flag in ([], ["--only"])
    )
    assert "test_pay is in no file here" in without.stderr
    assert "test_login[token=[redacted]] still runs" in without.stderr
    assert "test_login" not in without.stdout
    assert only.stdout == "app.py::test_login\n"
    assert "signs in still runs" in cli("quarantine", "list", "--format", "playwright").stderr


def test_triage_and_the_comment_say_which_failures_were_quarantined(cli):
    history({"pays": ".~.~x", "lists": "....x"})
    cli("quarantine", "add", "pays", "--ticket", "SHOP-12", "--force")
    cli("quarantine", "add", "pays", "--expires", "never", "--force")
    assert cli.json("quarantine", "list", "--format", "json")["rows"][0]["ticket"] == "SHOP-12"
    assert {row["title"]: row["quarantined"] for row in cli.rows("triage")} == {
        "pays": True,
        "lists": False,
    }
    for name in ("txt", "md"):
        said = cli("triage", "--format", name).stdout
        assert "1 quarantined" in said
        assert said.count("SHOP-12") == 1
