"""History follows a move or a rename, a failed hook passes, and unrelated tests stay apart."""

from pathlib import Path

import pytest

from flaketui.times import DAY
from tests.databases import sql
from tests.reports import START, case, junit, write

STAYS = [("tests.test_misc", "test_ok"), ("tests.test_misc", "test_lists")]


def _import(cli, day, tests, *flags, mark="~", stays=STAYS):
    cases = [case(name, mark, classname=file) for file, name in tests]
    cases += [case(name, classname=file) for file, name in stays]
    cli.add(junit("out.xml", *cases, at=START + day * DAY, name="pytest"), *flags)


def _joined(cli):
    return {
        (row["file"], row["title"]): row["results"]
        for row in cli.rows("tests")
        if row["former_ids"]
    }


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([("tests.test_cart", "test_total")], [("tests.shop.test_cart", "test_total")]),
        ([("tests.test_a", "test_adds"), ("tests.test_a", "test_sums")], [("tests.test_b", "test_adds"), ("tests.test_b", "test_sums")]),
        ([("tests.test_a", "test_sums_two_prices")], [("tests.test_b", "test_sums_two_prices")]),
        ([("tests.test_a", "test_sums_prices")], [("tests.test_a", "test_sums_all_prices")]),
        ([("tests.test_a", "test_recieves_mail[eu]")], [("tests.test_a", "test_receives_mail[eu]")]),
        ([("a.spec.ts", "cart › shows the total")], [("a.spec.ts", "basket › shows the total")]),
        ([("api.test_health", "test_up"), ("web.test_health", "test_up")], [("src.api.test_health", "test_up"), ("src.web.test_health", "test_up")]),
    ],
)  # fmt: skip
@pytest.mark.parametrize("order", [1, -1])
def test_history_follows(cli, before, after, order):
    for day, tests in list(enumerate([before, before, after]))[::order]:
        _import(cli, day, tests)
    assert _joined(cli) == dict.fromkeys(after, 3)
    assert len(cli.rows("tests")) == len(after) + len(STAYS)
    assert {(row["file"], row["title"]) for row in cli.rows("results")} == {*after, *STAYS}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("test_adds_item", "test_removes_item"),
        ("test_accepts_valid_card", "test_accepts_invalid_card"),
        ("test_sends_mail", "test_never_sends_mail"),
        ("test_login[admin]", "test_login[guest]"),
        ("test_returns_404", "test_returns_500"),
        ("test_case_1", "test_case_2"),
        ("test_deletes_contact", "test_deletes_contract"),
        ("test_unlocks_user", "test_unblocks_user"),
        ("test_user_login", "test_user_login_fails"),
        ("test_pays_by_card", "test_pays_by_card_declined"),
    ],
)
def test_another_test_in_the_same_file_is_not_joined(cli, before, after):
    for day, name in enumerate([before, after]):
        _import(cli, day, [("tests.test_a", name)])
    assert _joined(cli) == {}


@pytest.mark.parametrize(
    ("before", "after"),
    [("adress", "address"), ("seperate", "separate"), ("normalise", "normalize"), ("created", "creates")],
)  # fmt: skip
def test_a_mended_spelling_is_the_same_test(cli, before, after):
    for day, word in enumerate([before, after]):
        _import(cli, day, [("tests.test_a", f"test_{word}")])
    assert _joined(cli) == {("tests.test_a", f"test_{after}"): 2}


@pytest.mark.parametrize(
    "history",
    [
        [[("tests.test_login", "test_ok")], [("tests.test_billing", "test_ok")]],
        [[("a.test_x", "test_up")], [("b.test_x", "test_up"), ("c.test_x", "test_up")]],
        [[("a.test_x", "test_up")], [("b.test_x", "test_up")], [("a.test_x", "test_up")]],
        [[("a.test_x", "test_up")], [], [("b.test_x", "test_up")]],
    ],
    ids=["common title", "two heirs", "comes back", "gone before"],
)
def test_a_namesake_elsewhere_is_not_joined(cli, history):
    for day, tests in enumerate(history):
        _import(cli, day, tests)
    assert _joined(cli) == {}


def test_a_move_on_a_branch_leaves_the_trunk_its_name_until_it_lands(cli):
    old, new = [("a.test_x", "test_up")], [("b.test_x", "test_up")]
    for day, (tests, branch) in enumerate(
        [(old, "main"), (old, "main"), (new, "move"), (old, "main")]
    ):
        _import(cli, day, tests, "--branch", branch)
    assert _joined(cli) == {old[0]: 4}
    _import(cli, 4, new, "--branch", "main")
    _import(cli, 5, old, "--branch", "stale")
    assert _joined(cli) == {new[0]: 6}


_BODY = "def {}():\n    cart = Cart(['tea', 'milk'])\n    assert cart.total() == 5\n"
_OTHER = "def {}():\n    with pytest.raises(Refused):\n        bank.charge(card=None)\n"


@pytest.mark.parametrize(
    ("file", "name", "body", "joined"),
    [
        ("test_basket", "test_sums_prices", _BODY, True),
        ("test_cart", "test_adds_up", _BODY, True),
        ("test_basket", "test_adds_up", _BODY, True),
        ("test_cart", "test_sums_gift_prices", _OTHER, False),
        ("shop/test_cart", "test_sums_prices", _OTHER, False),
    ],
)
def test_git_settles_what_names_cannot(cli, git, file, name, body, joined):
    for day, (path, title, code) in enumerate(
        [("test_cart", "test_sums_prices", _BODY), (file, name, body)]
    ):
        git("rm", "-rq", "--ignore-unmatch", "tests")
        write(f"tests/{path}.py", code.format(title))
        git("add", "tests")
        git("commit", "-qm", "Change the tests")
        _import(
            cli,
            day,
            [(f"tests.{path.replace('/', '.')}", title)],
            "--commit",
            git("rev-parse", "--short", "HEAD"),
        )
    assert bool(_joined(cli)) == joined


def test_old_ids_labels_and_a_confirmed_quarantine_follow_and_outlive_the_old_runs(cli):
    _import(cli, 0, [("tests.test_cart", "test_total")])
    old = cli.by_title()["test_total"]["test_id"]
    cli("label", old, "test_defect")
    cli("quarantine", "add", old)
    _import(cli, 9, [("tests.shop.test_cart", "test_total")])
    assert (
        cli.rows("triage", "--filter", f"run:{cli.rows('runs')[-1]['run']}")[0]["concluded"]
        == "test_defect"
    )
    # The history follows a likely move, and the quarantine only one that is confirmed.
    assert not cli.by_title()["test_total"]["quarantined"]
    cli("rename", old, "tests/shop/test_cart.py::test_total")
    sql("DELETE FROM labels")  # or prune would keep their run
    assert "Dropped 1 run" in cli("prune", "--keep", "1d").stderr
    for chosen in (("--test", old), ("--filter", f"id:{old}"), ("--filter", old)):
        [row] = cli.rows("tests", *chosen)
        assert (row["file"], row["former_ids"], row["quarantined"]) == (
            "tests.shop.test_cart",
            [old],
            True,
        )
    assert (
        "tests/shop/test_cart.py::test_total"
        in cli("quarantine", "list", "--format", "pytest", "--only").stdout
    )
    cli("quarantine", "remove", row["test_id"])
    assert cli.json("quarantine", "list", "--format", "json")["rows"] == []


def test_rename_settles_the_rest_in_the_settings(cli):
    write("flaketui.toml", '# ours\ntrunk = "main"\n')
    _import(cli, 0, [("tests.test_a", "test_pays")])
    cli("quarantine", "add", "test_pays")
    cli("rename", "test_pays", "tests/test_b.py::test_checks_out")
    _import(cli, 1, [("tests.test_b", "test_checks_out")])
    assert _joined(cli) == {("tests.test_b", "test_checks_out"): 2}
    assert Path("flaketui.toml").read_text().startswith('# ours\ntrunk = "main"\n')
    assert "test_checks_out" in Path("flaketui-quarantine.toml").read_text()
    assert "two tests" in cli("rename", "test_ok", "test_lists", code=1).stderr


def test_a_wrong_guess_can_be_undone(cli):
    for day, name in enumerate(["test_pays_by_card", "test_pays_by_gift_card"]):
        _import(cli, day, [("tests.test_a", name)])
    assert _joined(cli)
    cli("rename", "test_pays_by_card", "test_pays_by_gift_card", "--apart")
    assert _joined(cli) == {}


@pytest.mark.parametrize(
    ("text", "fault"),
    [('remote = "s3://x"', "'remote' is not a setting"), ("keep = ['videos']", "not 'videos'"), ("[[rename]]\nold = 1", "old and a new"), ("keep = [", "correct the file")],
)  # fmt: skip
def test_bad_settings_are_refused_by_name(cli, text, fault):
    write("flaketui.toml", text)
    message = cli("import", junit("a.xml", case("a")), code=1).stderr
    assert "flaketui.toml" in message
    assert fault in message


@pytest.mark.parametrize(
    ("suite", "stand_in", "test"),
    [
        ("pytest", ("", "tests.test_cart"), ("tests.test_cart.TestCart", "test_total")),
        ("shop", ("", "tests.test_cart"), ("tests.test_cart", "test_total")),
        ("pytest", ("tests.test_cart", "TestCart"), ("tests.test_cart.TestCart", "test_total")),
        ("vitest tests", ("cart.test.js", "cart.test.js"), ("cart.test.js", "sums")),
        ("vitest tests", ("cart.test.js", "cart"), ("cart.test.js", "cart > sums")),
        ("shop", ("shop.CartTest", "initializationError"), ("shop.CartTest", "sums()")),
        ("shop", ("shop.CartTest", ""), ("shop.CartTest$Nested", "sums")),
        ("shop", ("", "setUpClass (shop.CartTest)"), ("shop.CartTest", "test_sums")),
        ("shop", ("example.com/cart", "TestMain"), ("example.com/cart", "TestSums")),
    ],
)
def test_a_stand_in_has_passed_when_its_tests_next_run(cli, suite, stand_in, test):
    other = case("lists", classname="other")
    entries = [case(stand_in[1], "x", classname=stand_in[0]), "", case(test[1], classname=test[0])]
    verdicts = []
    for day, entry in enumerate(entries):
        cli.add(
            junit("a.xml", entry, other, at=START + day * DAY, name=suite),
            "--commit",
            "abc"[day] * 12,
        )
        [row] = [row for row in cli.rows("tests") if row["failures"]]
        verdicts.append((row["results"], row["verdict"] == "broken"))
    assert verdicts == [(1, True), (1, True), (2, False)]
    assert cli.rows("runs")[0]["passed"] == 2


def test_a_failing_test_that_was_deleted_has_not_passed(cli):
    _import(cli, 0, [("tests.test_misc", "test_pays")], mark="x")
    _import(cli, 1, [])
    assert cli.by_title()["test_pays"]["results"] == 1
