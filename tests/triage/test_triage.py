import json
import socket
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from benchmarks import triage as planted
from flaketui.times import DAY
from flaketui.triage.causes import FailureCase, findings
from tests.reports import FIXTURES, START, case, history, junit, write
from tests.servers import serving


def _triage(cli, *arguments):
    return {row["title"]: row for row in cli.json("triage", "--format", "json", *arguments)["rows"]}


def test_statuses_come_from_the_history_before_the_run(cli):
    tests = {
        "mine": "........x", "flaky": ".~..~...x", "other error": ".~..~...x", "broken": ".....xxxx",
        "added": "        x", "retried": ".~......~", "first flake": "........~", "fine": ".........",
    }  # fmt: skip
    history(
        tests,
        branches="mmmmmmmma",
        commits="123456789",
        messages=lambda title, run: (
            "no such column" if (title, run) == ("other error", 8) else "boom"
        ),
    )
    assert {title: row["status"] for title, row in _triage(cli).items()} == {
        "added": "new", "mine": "new", "other error": "new", "first flake": "new",
        "flaky": "known-flaky", "retried": "known-flaky", "broken": "already-broken",
    }  # fmt: skip
    assert _triage(cli, "--run", 5)["broken"]["status"] == "new"
    assert _triage(cli, "--commit", "7777")["broken"]["status"] == "already-broken"
    assert _triage(cli, "--filter", "branch:pr-a")["broken"]["status"] == "already-broken"
    assert "no run 77" in cli("triage", "--run", 77, code=1).stderr


def test_the_failure_that_shows_a_breakage_is_not_called_a_known_flake(cli):
    history(
        {"it": ".x...........xxx", "fine": "." * 16},
        commits="0123456789abcdef",
        branches="m" * 16,
        step=DAY,
    )
    assert cli.by_title()["it"]["verdict"] == "broken"
    assert _triage(cli)["it"]["status"] == "already-broken"


def test_an_outages_failures_are_told_from_what_was_already_broken(cli):
    history(
        {"broken": "xxxxx", **{f"t{n}": "....x" for n in range(9)}},
        messages=lambda *_: "Error: connect ECONNREFUSED 10.0.0.1:80",
    )
    rows = _triage(cli)
    assert rows.pop("broken")["status"] == "already-broken"
    assert {(row["status"], row["label"], row["owner"]) for row in rows.values()} == {
        ("outage", "flaky_infrastructure", "platform")
    }


def test_an_old_run_is_judged_on_its_own_time(cli):
    history({"t": ".~.~.x"})
    cli.add(junit("a.xml", case("t"), at=START + 200 * DAY))
    assert _triage(cli, "--run", 5)["t"]["status"] == "known-flaky"
    assert cli("triage").stdout.startswith("No failures")


def test_the_planted_causes_of_the_shop():
    score = planted.score(FIXTURES / "triage")
    assert score["right"] >= 0.85 * score["given"]
    assert score["clear and given"] >= 0.7 * score["clear"] > 0
    assert score["bugs called infrastructure"] == 0


def test_a_row_has_its_evidence_owner_and_trace(cli):
    write("CODEOWNERS", "account.spec.ts @shop/identity")
    cli.add(FIXTURES / "triage")
    row = _triage(cli)["signs in"]
    assert (row["label"], row["owner"]) == ("ui_drift", "locator owners (@shop/identity)")
    assert "E-mail address" in row["evidence"]
    assert Path(row["trace"]).is_file()
    assert _triage(cli, "--threshold", 0.99)["signs in"]["label"] == "needs_review"


@pytest.mark.parametrize(
    ("message", "label"),
    [
        (
            "java.net.ConnectException: Connection refused\n\tat a.b.DbTest.opens(DbTest.java:3)",
            "flaky_infrastructure",
        ),
        ("OSError: [Errno 28] No space left on device", "flaky_infrastructure"),
        (
            "java.lang.NullPointerException\n\tat a.b.Cart.total(Cart.java:9)\n\tat a.b.CartTest.sums(CartTest.java:3)",
            "actual_bug",
        ),
        (
            "ZeroDivisionError: division by zero\ntests/test_cart.py:4: in test_mean\nshop/cart.py:9: ZeroDivisionError",
            "actual_bug",
        ),
        ("NameError: name 'carts' is not defined\ntests/test_cart.py:4: NameError", "test_defect"),
        ("failed on setup with \"fixture 'db' not found\"", "test_defect"),
        ("assert 4 == 5\ntests/test_stock.py:14: AssertionError", "actual_bug"),
        ("AssertionError: expected 'ECONNREFUSED' to be 'ETIMEDOUT'", "actual_bug"),
        ("Error: no good\n> 3 | await mock('ECONNREFUSED')", None),
        ("Timeout of 2000ms exceeded.", None),
        ("", None),
    ],
)
def test_failures_without_a_trace_get_what_their_evidence_supports(message, label):
    sure = [each.label for each in findings(FailureCase(message)) if each.confidence >= 0.6]
    assert sure[:1] == ([label] if label else [])


def test_the_comment_leads_with_new_failures_folds_errors_and_keeps_text_inert(cli):
    hostile = "a|b\n</table><img src=x> @team [l](http://e.x) ```"
    history(
        {"broken": "xx", hostile: ".x", "same 1": ".x", "same 2": ".x"},
        messages=lambda title, _: "shared" if "same" in title else title,
    )
    comment = cli("triage", "--format", "md").stdout
    assert comment.index("New (3)") < comment.index("Already broken (1)")
    assert "@team" not in comment
    html = MarkdownIt("gfm-like").render(comment).replace("<br>", "<br/>")
    table = ElementTree.fromstring(f"<body>{html}</body>").find("table")
    assert [len(row) for row in table.find("tbody")] == [4, 4]
    assert not {"img", "a", "code"} & {element.tag for element in table.iter()}


def test_a_huge_comment_fits_and_says_what_it_left_out(cli):
    words = ["".join(chr(97 + int(digit)) for digit in str(n)) + "zz" for n in range(1500)]
    cli.add(
        junit(
            "a.xml",
            *(case(f"{word} {'語<' * 150}", "x", message=f"{word} {'&' * 500}") for word in words),
        )
    )
    comment = cli("triage", "--format", "md").stdout
    assert len(comment.encode()) < 65_536
    assert "more: run `flaketui triage`" in comment


@pytest.fixture
def github(monkeypatch):
    comments = [
        {"id": n, "body": "nice", "user": {"login": "dev", "type": "User"}} for n in range(120)
    ]
    comments.append(
        {
            "id": 500,
            "body": "<!-- flaketui triage -->\npasted",
            "user": {"login": "dev", "type": "User"},
        }
    )

    def answer(request):
        if server.fault or request.path == "/user":
            return server.fault or 403, {}
        if request.method == "POST":
            comments.append(
                {"id": 999, "user": {"login": "github-actions[bot]", "type": "Bot"}, **request.body}
            )
        elif request.method == "PATCH":
            next(each for each in comments if request.path.endswith(f"/{each['id']}")).update(
                request.body
            )
        elif request.query.get("page"):
            return 200, comments[100:]
        else:
            return 200, comments[:100], {"link": f'<{server.url}{request.path}?page=2>; rel="next"'}
        return 200, {}

    with serving(answer) as server:
        server.comments, server.fault = comments, None
        event = write("event.json", json.dumps({"pull_request": {"number": 7}}))
        for name, value in {
            "API_URL": server.url,
            "TOKEN": "t0ken",
            "REPOSITORY": "a/b",
            "EVENT_PATH": event,
        }.items():
            monkeypatch.setenv(f"GITHUB_{name}", str(value))
        yield server


def test_comment_posts_once_then_updates_its_own(cli, github):
    history({"t": ".x"})
    assert "Posted the comment on a/b#7" in cli("triage", "--comment").stderr
    history({"t": "  ."})
    assert "Updated" in cli("triage", "--comment").stderr
    pasted, ours = github.comments[120:]
    assert pasted["body"].endswith("pasted")
    assert "No failures" in ours["body"]
    assert {request.headers["authorization"] for request in github.requests} == {"Bearer t0ken"}


@pytest.mark.parametrize("fault", [401, 403, 429, "down", "no pull request"])
def test_github_trouble_never_fails_the_build(cli, github, monkeypatch, fault):
    history({"t": ".x"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if fault == "down":
            monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        elif fault == "no pull request":
            monkeypatch.delenv("GITHUB_EVENT_PATH")
        else:
            github.fault = fault
        result = cli("triage", "--comment")
    assert "1 new" in result.stdout
    assert "No comment was posted" in result.stderr
    assert "t0ken" not in result.stderr


def test_conclusions_are_scored_by_label_and_confidence(cli):
    cli.add(FIXTURES / "triage")
    cli("label", "signs in", "actual_bug")
    for title, label in {
        "signs in": "ui_drift",
        "applies a coupon": "test_defect",
        "seasonal offer": "actual_bug",
    }.items():
        cli("label", title, label)
    assert [(row["by"], row["group"], row["concluded"], row["right"]) for row in cli.rows("accuracy")] == [
        ("all", "labels given", 2, 1), ("label", "actual_bug", 1, 0), ("label", "ui_drift", 1, 1),
        ("label", "needs_review", 1, None), ("confidence", "0.7 to 0.8", 1, 1), ("confidence", "0.8 and up", 1, 0),
    ]  # fmt: skip
    assert _triage(cli)["signs in"]["concluded"] == "ui_drift"
    assert "agreed with 1 of your 2" in cli("triage").stdout


def test_a_flake_in_another_browser_does_not_excuse_a_first_failure(cli):
    history({"t": ".~..~..~."}, browser="webkit")
    history({"t": "........x"}, browser="firefox")
    assert _triage(cli)["t"]["status"] == "new"


@pytest.mark.parametrize(("branch", "status"), [("m", "already-broken"), ("a", "new")])
def test_an_error_that_comes_straight_back_is_old_on_the_trunk(cli, branch, status):
    history({"t": "x" * 12 + "." * 8 + "x"}, branches="m" * 20 + branch)
    row = _triage(cli)["t"]
    assert (row["status"], "in 12 recent runs" in row["history"]) == (status, True)


@pytest.mark.parametrize(
    ("marks", "label"), [("....x", "flaky_infrastructure"), ("xxxxx", "needs_review")]
)
def test_what_fails_every_night_is_no_flaky_infrastructure(cli, marks, label):
    history({"t": marks}, messages=lambda *_: "Error: connect ECONNREFUSED 10.0.0.1:80")
    assert _triage(cli)["t"]["label"] == label


def test_a_test_that_always_passes_in_another_browser_is_not_called_defective(cli):
    history({"t": "xxxx"}, browser="webkit", messages=lambda *_: "Error: Unknown key: Meta")
    assert _triage(cli)["t"]["label"] == "test_defect"
    history({"t": "...."}, browser="firefox")
    row = _triage(cli)["t"]
    assert (row["label"], "always passes on firefox" in row["evidence"]) == ("needs_review", True)


def test_a_port_in_use_is_the_tests_doing():
    [finding] = findings(
        FailureCase("OSError: [Errno 98] Address already in use", retry_passed=True)
    )
    assert (finding.label, "port" in finding.evidence) == ("test_defect", True)
