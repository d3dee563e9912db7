import json
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.reports import FIXTURES, playwright, write

TRIAGE = FIXTURES / "triage"
VERSIONS = sorted((FIXTURES / "traces").glob("*.zip"))
SECRETS = [
    "correct horse",
    "correct%20horse",
    "staple",
    "bearer-4f5e6d7c8b",
    "cookie-1a2b3c4d5e",
    "csrf-9d8c7b6a5f",
]


def _digest(cli, path):
    return cli.json("trace", path, "--format", "json")


def _rewritten(source, target, change):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def _report(path, trace, message="boom"):
    report = json.loads(playwright(path, {"signs in": "x"}).read_text())
    result = report["suites"][0]["specs"][0]["tests"][0]["results"][0]
    result.update(
        attachments=[{"name": "trace", "path": str(trace)}], errors=[{"message": message}]
    )
    return write(path, json.dumps(report))


@pytest.mark.parametrize("trace", VERSIONS, ids=lambda path: path.stem)
def test_each_version_gives_the_same_digest_and_no_secret(cli, trace):
    digest = _digest(cli, trace)
    assert digest["selector"] == "getByRole('button', { name: 'Go to the overview' })"
    assert digest["failing_action"] == f"locator.click {digest['selector']}"
    assert digest["error"].startswith("TimeoutError: locator.click: Timeout 500ms")
    assert digest["console_errors"] == [
        "TypeError: Cannot read properties of null (reading 'crash')",
        "refused [redacted] with [redacted]",
    ]
    assert [(each["method"], each["status"]) for each in digest["bad_requests"]] == [("POST", 500)]
    assert "<button>Go to overview</button>" in digest["dom_excerpt"]
    everything = json.dumps(digest) + cli("trace", trace).stdout
    assert [secret for secret in SECRETS if secret in everything] == []


def test_a_digest_is_bounded(cli):
    def crowd(name, data):
        if name.endswith("-trace.network") and data:
            last = data.splitlines()[-1]
            return data + b"".join(
                last.replace(b"/api/login", b"/api/%d" % n) + b"\n" for n in range(30)
            )
        if name.endswith("-trace.trace"):
            noise = (
                b'{"type":"console","messageType":"error","text":"e%d","time":0}\n' % n
                for n in range(30)
            )
            return data.replace(b'"Sign in"', b'"%s"' % (b"word " * 2000)) + b"".join(noise)
        return data

    digest = _digest(cli, _rewritten(VERSIONS[-1], "big.zip", crowd))
    assert (
        len(digest["bad_requests"]),
        len(digest["console_errors"]),
        len(digest["dom_excerpt"]),
    ) == (10, 10, 2000)
    assert "Go to overview" in digest["dom_excerpt"]


def test_an_unanswered_request_and_a_frame_are_seen(cli):
    [request] = _digest(cli, TRIAGE / "test-results/checkout-pays-by-card-chromium/trace.zip")[
        "bad_requests"
    ]
    assert (request["status"], request["failure"]) == (None, "no answer")
    framed = _digest(
        cli, TRIAGE / "test-results/account-subscribes-to-the-newsletter-chromium/trace.zip"
    )
    assert "Newsletter address" in framed["dom_excerpt"].partition("<iframe")[2]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(VERSIONS[0].read_bytes()[:3000]), "damaged or cut off"),
        (
            lambda path: _rewritten(
                VERSIONS[0], path, lambda _, data: data.replace(b'"version":7', b'"version":99')
            ),
            "version, 99, is unknown",
        ),
        (lambda path: _rewritten(VERSIONS[0], path, lambda _, data: b"[1]\n" + data), "damaged"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "not a Playwright trace"),
    ],
)
def test_a_bad_trace_is_explained_and_stops_no_import(cli, spoil, words):
    spoil(write("in/t/trace.zip", ""))
    assert words in cli("trace", "in/t/trace.zip", code=1).stderr
    assert words in cli("import", _report("in/report.json", "t/trace.zip")).stderr
    assert cli.rows("results")[0]["attempts"][0]["digest"] is None


@pytest.mark.parametrize(
    "named",
    [
        "/ci/shop/test-results/t/trace.zip",
        "D:\\a\\shop\\test-results\\t\\trace.zip",
        "../t/trace.zip",
    ],
)
def test_a_moved_trace_is_found_and_its_digest_outlives_it(cli, named):
    shutil.copy(VERSIONS[0], write("artifact/t/trace.zip", ""))
    _report("artifact/json/report.json", named, "Error: typed correct horse&staple")
    cli.add("artifact")
    shutil.rmtree("artifact")
    [attempt] = cli.rows("results")[0]["attempts"]
    assert (attempt["message"], attempt["digest"]["bad_requests"][0]["status"]) == (
        "Error: typed [redacted]",
        500,
    )
    assert not any(secret.encode() in Path("flaketui.db").read_bytes() for secret in SECRETS)


@pytest.mark.parametrize("way", ["absolute", "dots", "file link", "folder link"])
def test_a_report_cannot_reach_outside_the_imported_folder(cli, tmp_path, way):
    outside = Path(shutil.copy(VERSIONS[0], write("private/t/trace.zip", ""))).resolve()
    _report(
        "in/report.json",
        {"absolute": outside, "dots": "../private/t/trace.zip"}.get(way, "t/trace.zip"),
    )
    if way == "file link":
        Path("in/t").mkdir()
        Path("in/t/trace.zip").symlink_to(outside)
    elif way == "folder link":
        Path("in/t").symlink_to(outside.parent)
    cli.add("in")
    [attempt] = cli.rows("results")[0]["attempts"]
    assert (attempt["digest"], attempt["attachments"][0]["found"]) == (None, None)


def _signing_in(password, error, said="", expected=None):
    field = {"name": "k", "type": "password"}
    page = ["BODY", {}, ["INPUT", field], ["A", {}, "Forgot password"], ["P", {}, "Our garden"]]
    filled = {**field, "__playwright_value_": password, "__playwright_target__": "2"}
    check = {"expression": "to.have.value", "expectedText": [{"string": expected}]}

    def snapshot(time, html):
        seen = {"frameId": "f", "isMainFrame": True, "timestamp": time, "html": html}
        return {"type": "frame-snapshot", "snapshot": seen}

    def call(number, method, **params):
        named = {"type": "before", "callId": str(number), "method": method}
        return {**named, "startTime": number * 10, "params": {"selector": "#p", **params}}

    events = [
        {"type": "context-options", "version": 8},
        snapshot(1, page),
        call(1, "fill", value=password),
        {"type": "console", "messageType": "error", "text": said, "time": 15},
        call(2, "expect", **check),
        snapshot(21, [*page[:2], ["INPUT", filled], *page[3:]]),
        {"type": "after", "callId": "2", "endTime": 30, "error": {"message": error}},
    ]
    with zipfile.ZipFile("trace.zip", "w") as archive:
        archive.writestr("0.trace", "".join(f"{json.dumps(each)}\n" for each in events))
    return "trace.zip"


@pytest.mark.parametrize("word", ["password", "garden"])
def test_a_password_that_is_one_of_the_pages_words_goes_only_as_a_value(cli, word):
    waiting = "waiting for getByText('Forgot password')"
    error = f'{waiting}\nat /next?k={word}\n- textbox "Key": {word}'
    digest = _digest(cli, _signing_in(word, error))
    assert digest["error"] == f'{waiting}\nat /next?k=[redacted]\n- textbox "Key": [redacted]'
    assert 'type="password"><a>Forgot password</a><p>Our garden' in digest["dom_excerpt"]


@pytest.mark.parametrize("word", ["sunshine", "secret"])
def test_a_word_that_only_the_test_brought_goes_everywhere(cli, word):
    digest = _digest(cli, _signing_in(word, "boom", said=f"refused {word}"))
    assert digest["console_errors"] == ["refused [redacted]"]


def test_what_a_password_field_should_hold_is_a_password(cli):
    digest = _digest(cli, _signing_in("one-1234", "wanted two-5678", expected="two-5678"))
    assert digest["error"] == "wanted [redacted]"


def test_a_call_log_loses_its_headers(cli):
    log = "  - → GET http://h/x\n    - Tenant: abc\n  - ← 500 Oops\n    - date: today"
    digest = _digest(cli, _signing_in("one-1234", f"Call log:\n{log}"))
    assert digest["error"] == "Call log:\n  - → GET http://h/x\n  - ← 500 Oops"
