import pytest

from benchmarks import accuracy
from flaketui.analysis.signatures import headline_of, signature_of
from tests.reports import history

CLICK = (
    "TimeoutError: locator.{}: Timeout {}ms exceeded.\nCall log:\n  - waiting for getByTestId('{}')"
)
EXPECT = "Error: expect(received).toBe(expected)\n\nExpected: {}\nReceived: {}\n    at /ci/{}:{}:1"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("connect ECONNREFUSED 127.0.0.1:5432", "connect ECONNREFUSED 10.1.2.3:404"),
        (
            "no order 3f2b8c1e-0a4d-4e7b-9c55-1d2e3f4a5b6c",
            "no order 00000000-aaaa-4bbb-8ccc-dddddddddddd",
        ),
        ("Error: user 404 has no session a8f3k2x9", "Error: user 17 has no session 7bq0zz41"),
        ("gave up after 500ms", "gave up after 1.5 s"),
        ("ENOENT: '/tmp/pytest-of-ci/pytest-3/a.txt'", "ENOENT: '/tmp/xKqzab/a.txt'"),
        ("cannot read /home/a/shop/config.json", "cannot read /Users/b/src/config.json"),
        ("stale since 2026-03-02T09:00:00Z", "stale since 2027-11-30T23:59:59.5Z"),
        ("<Cart object at 0x7f3a2c> is locked", "<Cart object at 0x10bd4e0> is locked"),
        (CLICK.format("click", 5000, "pay"), CLICK.format("click", 30000, "pay")),
        (EXPECT.format(5, 4, "a.spec.ts", 10), EXPECT.format(5, 3, "a.spec.ts", 99)),
        (
            "=== RUN   TestA\n    a_test.go:12: lost 3 rows\n--- FAIL: TestA (0.1s)",
            "=== RUN   TestA\n    a_test.go:40: lost 9 rows",
        ),
    ],
)
def test_one_problem(one, other):
    assert signature_of(one) == signature_of(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Request failed with status code 401", "Request failed with status code 503"),
        ("GET /api/cart returned 401", "GET /api/cart returned 503"),
        ("401 Unauthorized", "403 Forbidden"),
        ("assert 401 == 200", "assert 503 == 200"),
        (EXPECT.format(200, 401, "a.spec.ts", 1), EXPECT.format(200, 503, "a.spec.ts", 1)),
        (EXPECT.format(5, 4, "a.spec.ts", 1), EXPECT.format(5, 4, "b.spec.ts", 1)),
        (EXPECT.format('"Paid"', 4, "a.spec.ts", 1), EXPECT.format('"Sent"', 4, "a.spec.ts", 1)),
        ("assert 4 == 5\n>   assert stock == 5", "assert 4 == 5\n>   assert len(cart) == 5"),
        (
            "java.lang.AssertionError: expected [true]\n\tat org.testng.Assert.fail(Assert.java:9)\n\tat a.b.Cart.adds(Cart.java:1)",
            "java.lang.AssertionError: expected [true]\n\tat org.testng.Assert.fail(Assert.java:9)\n\tat a.b.Pay.pays(Pay.java:1)",
        ),
        ("worker exited with code 137", "worker exited with code 1"),
    ],
)
def test_two_problems(one, other):
    assert signature_of(one).text != signature_of(other).text


@pytest.mark.parametrize(
    ("message", "family"),
    [
        ("assert 92 == 100\n>       assert total() == 100", "assert total() == 100"),
        ("AssertionError: assert ['a'] == ['b']\n>  assert names == ['b']", "assert names == ['b']"),
        ("assert False\n\ntests/test_cart.py:18: AssertionError", "An assertion in test_cart.py"),
        ("java.lang.AssertionError: expected:<4> but was:<5>\n\tat a.b.Cart.adds(Cart.java:1)", "An assertion in Cart.adds"),
        ("expect(received).toBe(expected)\nExpected: true\nReceived: false", "An assertion that expected true"),
        ("assert 4 == 5", "An assertion, with no source line in the report"),
        ("assert 503 == 200\n>   assert reply.status == 200", "assert 503 == 200"),
        ("AssertionError: the cart is empty\n>   assert cart", "AssertionError: the cart is empty"),
    ],
)  # fmt: skip
def test_an_assertion_that_says_nothing_is_named_by_its_check(message, family):
    assert signature_of(message).family == family


def test_a_python_traceback_is_headed_by_its_exception():
    assert (
        headline_of("Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'x'")
        == "KeyError: 'x'"
    )


def test_timeouts_on_different_locators_are_one_line(cli):
    tests = {f"t{n}": ("." * n + "~").ljust(12, ".") * 4 for n in range(12)}
    tests["t0"] = "." + tests["t0"][1:]
    history(
        tests,
        messages=lambda title, run: CLICK.format(
            "fill" if title == "t1" else "click", run, f"button-{chr(97 + int(title[1:]))}"
        ),
    )
    rows = cli.rows("errors")
    assert (len(rows), len({row["family"] for row in rows})) == (12, 1)
    line = cli("export", "errors").stdout.splitlines()[-1]
    assert line.split()[:2] == ["47", "12"]


def test_against_the_model_labelled_sets(corpus):
    scores = accuracy.score_signatures(corpus / "history")
    for name in ("Puppeteer", "Pulsar"):
        precision, recall = scores[name]
        assert precision >= 0.9
        assert recall >= 0.8


@pytest.mark.parametrize("indent", ["        ", "\t"])
def test_a_thread_dump_does_not_choose_the_signature(indent):
    def timed_out(*functions):
        threads = "".join(
            f'"worker-{number}" daemon prio=5 tid={number} runnable\njava.lang.Thread.State: RUNNABLE\n'
            f"{indent}at shop.Queue.{function}(Queue.java:{number})\n\n"
            for number, function in enumerate(functions * 100)
        )
        return (
            "java.util.concurrent.TimeoutException: \nTimed out waiting. Thread diagnostics:\n"
            f"{threads}\tat shop.Waiter.waitFor(Waiter.java:9)"
        )

    assert signature_of(timed_out("take", "poll")) == signature_of(timed_out("flush"))
    assert "Waiter.waitFor" in signature_of(timed_out("flush")).text


def test_a_first_line_that_only_names_the_exception_takes_the_next_too():
    messages = (
        f"java.io.IOException:\n{each}\n\tat a.B.c(B.java:1)" for each in ("Disk full", "No leader")
    )
    assert [signature_of(each).headline for each in messages] == [
        "IOException: Disk full",
        "IOException: No leader",
    ]
    assert signature_of("java.io.IOException:\n\tat a.B.c(B.java:1)").headline == "IOException:"
