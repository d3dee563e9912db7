"""`ci report` within GitHub's rate limit, and on a network that is not perfect."""

import ssl
import sys
from itertools import count

import httpx
import pytest

from flaketui.times import HOUR
from tests.reports import case, junit, now, zipped
from tests.servers import DROPPED
from tests.services import GitHub


@pytest.fixture
def hub(monkeypatch):
    """The job reports on the first build that is made."""
    times = count(now() - HOUR, 1000)

    def build(shards, mark=".", with_reports=20):
        run = hub.start("pull_request", "fix", "c" * 40)
        for shard in range(shards):
            files = {"log.txt": ""}
            if shard < with_reports:
                files["a.xml"] = junit("a.xml", case(f"t{shard}", mark), at=next(times)).read_text()
            hub.upload(run, f"results-{shard}", zipped(files))
        if len(hub.runs) == 1:
            monkeypatch.setenv("GITHUB_RUN_ID", str(run["id"]))
        else:
            run["status"] = "completed"

    with GitHub().running() as hub:
        hub.build = build
        variables = {
            "ACTIONS": "true", "API_URL": hub.api.url, "REPOSITORY": "acme/shop", "TOKEN": "may-write",
            "REF": "refs/pull/4/merge", "WORKFLOW_REF": "acme/shop/.github/workflows/e2e.yml@main",
        }  # fmt: skip
        for name, value in variables.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        yield hub


def test_twenty_shards_and_no_cache_leave_most_of_the_rate_limit(cli, hub):
    hub.build(20, "x")
    for _ in range(55):
        hub.build(20, with_reports=1)
    cli("ci", "report")
    assert "20 failures" in hub.comment(4)
    assert "could not be fetched" not in hub.comment(4)
    assert hub.remaining > 700
    assert len(cli.rows("runs")) > 10


@pytest.mark.parametrize(("remaining", "complete"), [(40, True), (20, False)])
def test_the_comment_is_posted_when_little_of_the_limit_is_left(cli, hub, remaining, complete):
    hub.build(20, "x")
    hub.build(20)
    hub.remaining = remaining
    cli("ci", "report")
    assert ("could not be fetched" not in hub.comment(4)) == complete
    assert len(cli.rows("runs")) == 1


@pytest.mark.parametrize(
    "fault",
    [
        ("/zip", DROPPED, b""),
        ("/zip", 200, b"PK", {"content-length": 500}),
        ("/artifacts", DROPPED, b""),
        ("POST", DROPPED, b""),
    ],
    ids=["a download", "half a download", "a listing", "the comment"],
)
def test_a_dropped_connection_is_tried_again(cli, hub, fault):
    hub.build(1, "x")
    hub.faults.append(fault)
    cli("ci", "report")
    assert not hub.faults
    assert "1 failure" in hub.comment(4)
    assert "could not be fetched" not in hub.comment(4)


def test_a_comment_whose_answer_was_lost_is_not_posted_twice(cli, hub, monkeypatch):
    hub.build(1, "x")
    post = hub.add_comment
    monkeypatch.setattr(hub, "add_comment", lambda *given: (DROPPED, post(*given)[1]))
    cli("ci", "report")
    assert "1 failure" in hub.comment(4)


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("all_proxy", "socks5://127.0.0.1:{port}", "httpx[socks]"),
        ("all_proxy", "gopher://me:hunter2@127.0.0.1:{port}", "ALL_PROXY"),
        ("SSL_CERT_FILE", "missing.pem", "SSL_CERT_FILE"),
    ],
)
def test_a_setting_that_httpx_cannot_use_is_named(cli, hub, monkeypatch, name, value, advice):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv(name, value.format(port=hub.api.server_port))
    said = cli("pull", "github", code=1).stderr
    assert advice in said
    assert "hunter2" not in said


def test_an_unknown_certificate_is_not_blamed_on_the_network(cli, hub, monkeypatch):
    def refuse(*_, **__):
        raise ssl.SSLCertVerificationError(1, "[SSL: CERTIFICATE_VERIFY_FAILED] unknown issuer")

    monkeypatch.setattr(ssl.SSLContext, "wrap_socket", refuse)
    monkeypatch.setenv("GITHUB_API_URL", str(httpx.URL(hub.api.url).copy_with(scheme="https")))
    said = cli("pull", "github", code=1).stderr
    assert "SSL_CERT_FILE" in said
    assert "trying again" not in said
