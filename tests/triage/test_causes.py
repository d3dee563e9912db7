import pytest

from flaketui.digest import BadRequest, Digest
from flaketui.triage.causes import FailureCase, findings

BUG, DRIFT, INFRA, DEFECT = "actual_bug", "ui_drift", "flaky_infrastructure", "test_defect"
PRODUCT = "\n\tat a.b.Cart.total(Cart.java:9)"
TEST = "\n\tat a.b.CartTest.sums(CartTest.java:3)"
RUNNER = "\n\tat org.apache.maven.surefire.Booter.run(Booter.java:1)"
JEST = "\n    at Object.<anonymous> (/app/cart.test.js:9:3)"
CALLS = "\ntests/test_a.py:10: \napp.py:3: in retry\n"


def _label(case):
    return next((each.label for each in findings(case) if each.confidence >= 0.6), None)


def _seen(expected, received, check="expect(locator).toHaveText"):
    message = f'Error: {check}(expected) failed\nExpected: "{expected}"\nReceived: "{received}"'
    return FailureCase(message, Digest(steps=("goto", "click")))


@pytest.mark.parametrize(
    ("expected", "received"),
    [
        ("$20.00", "€20.00"),
        ("20% off", "20 off"),
        ("Balance -5.00", "Balance 5.00"),
        ("1,5 l", "15 l"),
        ("5 g", "5 kg"),
        ("5 MB", "5 Mb"),
        ("Order 1042 confirmed", "Order 1042 cancelled"),
        ("Welcome Alice, 3 messages", "Welcome Bob, 3 messages"),
        ("Welcome back, Alice", "Welcome back"),
        ("Priority is high", "Priority is low"),
        ("Sign in", "Sign out"),
        ("Changes saved", "Changes not saved"),
        ("From Rome to Oslo", "From Oslo to Rome"),
        ("Ships 14/03/2031", "Expired 14 Mar 2031"),
        ("1/2/2031 9:00 AM", "1/2/2031 9:00 PM"),
    ],
)
def test_another_meaning_is_no_drift(expected, received):
    assert _label(_seen(expected, received)) in (BUG, None)


@pytest.mark.parametrize(
    ("expected", "received"),
    [
        ("Sign In", "Sign in"),
        ("E-mail address", "Email address"),
        ("Your cart is empty", "Your basket is empty"),
        ("Order 1042 placed", "Your order 1042 has been placed!"),
        ("Contact us", "Contact us today"),
        ("$1234.5", "$1,234.50"),
        ("Due 14/03/2031", "Due 14 Mar 2031"),
    ],
)
def test_the_same_meaning_is_drift(expected, received):
    assert _label(_seen(expected, received)) == DRIFT


@pytest.mark.parametrize(
    ("expected", "received", "label"),
    [
        ("dashboard", "login", None),
        ("order-confirmed", "order-cancelled", None),
        ("orders", "my-orders", DRIFT),
    ],
)
def test_an_address_drifts_only_if_it_keeps_its_name(expected, received, label):
    base = "http://127.0.0.1:2048/"
    assert _label(_seen(base + expected, base + received, "expect(page).toHaveURL")) == label


@pytest.mark.parametrize(
    ("message", "label"),
    [
        (f"java.lang.OutOfMemoryError: Requested array size exceeds VM limit{PRODUCT}{TEST}", BUG),
        (f"java.lang.OutOfMemoryError: Java heap space{PRODUCT}{TEST}", None),
        (f"ConnectionResetError: Connection reset{CALLS}tests/test_a.py:9: ConnectionResetError", BUG),
        (f"OSError: Connection refused{CALLS}/usr/lib/python3.12/unittest/mock.py:9: OSError", BUG),
        (f"OSError: Connection refused{CALLS}/usr/lib/python3.12/socket.py:9: OSError", INFRA),
        (f"java.net.ConnectException: refused{TEST}{PRODUCT}{TEST}", BUG),
        (f"java.net.ConnectException: refused{TEST}{RUNNER}", INFRA),
        (f"Error: ECONNRESET\n> 9 | get.mockRejectedValue(new Error('ECONNRESET'));{JEST}", BUG),
        ("cart_test.go:14: Total() = 90, want 100", BUG),
        ("cart_test.go:14: Total() = 503, want 250", BUG),
        ("cart_test.go:14: expected 5, got 4", BUG),
        ("db_test.go:14: Open() = dial tcp: connection refused, want nil", None),
        ("cart_test.go:14: \n\tError: \tNot equal: \n\t\texpected: 5\n\t\tactual  : 4", BUG),
        ("java.lang.AssertionError: \nExpected: is <5>\n     but: was <4>", BUG),
        ("AssertionError: 4 != 5", BUG),
        ("AssertionError: assert '1234.5' == '1,234.50'", BUG),
        ("Failed: DID NOT RAISE <class 'ConnectTimeout'>", BUG),
        ("AssertionError: ValueError not raised", BUG),
        (f"Error: expect(received).toThrow()\n\nReceived function did not throw{JEST}", BUG),
        ("AssertionFailedError: Expected IOException to be thrown, but nothing was thrown.", BUG),
        ("Error: locator.fill: value: expected string, got undefined", DEFECT),
        (f"org.postgresql.util.PSQLException: FATAL: sorry, too many clients already{PRODUCT}", INFRA),
        (f"java.lang.NullPointerException{TEST}", DEFECT),
        (f'java.lang.NullPointerException: No "add()" because "this.cart" is null{TEST}', DEFECT),
        (f'java.lang.NullPointerException: because the return value of "get()" is null{TEST}', None),
    ],
)  # fmt: skip
def test_an_error_and_its_stack_are_enough(message, label):
    assert _label(FailureCase(message)) == label


@pytest.mark.parametrize(
    ("message", "evidence"),
    [
        ("expected: <200> but was: <403>", "The figure is wrong: expected 200, got 403"),
        ("expected: 5, got: 4", "The figure is wrong: expected 5, got 4"),
        ("assert 'oops' == 'Later'", "The result is an error: expected 'Later', got 'oops'"),
    ],
)
def test_evidence_quotes_each_side_once_and_invents_no_page(message, evidence):
    assert findings(FailureCase(message))[0].evidence == evidence


@pytest.mark.parametrize("retry_passed", [True, False])
def test_one_unanswered_request_gets_one_label_whichever_line_timed_out(retry_passed):
    hung = BadRequest(
        "GET", "http://shop.test/api/basket", None, "no answer", "fetch", True, "load"
    )
    digest = Digest(bad_requests=(hung,), steps=("goto", "click"))
    messages = (
        "TimeoutError: page.waitForResponse: Timeout 5000ms exceeded.",
        "TimeoutError: locator.click: Timeout 5000ms exceeded.\n- element is not enabled",
        'Error: expect(locator).toHaveText(expected) failed\nExpected: "3"\nReceived: "2"\nTimeout: 5000ms',
    )
    best = {findings(FailureCase(each, digest, retry_passed=retry_passed))[0] for each in messages}
    assert [each.label for each in best] == ["flaky_infrastructure"]
