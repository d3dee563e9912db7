"""Which token goes to which GitHub. Only the last tests make requests, to local servers."""

from pathlib import Path

import pytest

from flaketui.errors import ServiceError
from flaketui.remotes.github.client import GitHub, api_url, find_token
from tests.reports import write
from tests.servers import serving

CLOUD = {"GITHUB_TOKEN": "cloud"}
SERVER = {"GH_ENTERPRISE_TOKEN": "server"}
JOB_ON_SERVER = {"GITHUB_API_URL": "https://git.example/api/v3", "GITHUB_TOKEN": "job"}
JOB_ON_CLOUD = {"GITHUB_API_URL": "https://api.github.com", "GITHUB_TOKEN": "job"}


@pytest.mark.parametrize(
    ("host", "variables", "token"),
    [
        (None, CLOUD | SERVER, "cloud"),
        ("GitHub.com", CLOUD | SERVER, "cloud"),
        ("acme.ghe.com", CLOUD | SERVER, "cloud"),
        ("acme.ghe.com", SERVER, "login to acme.ghe.com"),
        ("git.example", CLOUD | SERVER, "server"),
        ("git.example", {"GITHUB_ENTERPRISE_TOKEN": "server"}, "server"),
        ("git.example", CLOUD | {"GH_TOKEN": "cloud"}, "login to git.example"),
        ("api.git.example", CLOUD, "login to api.git.example"),
        ("github.com.example", CLOUD, "login to github.com.example"),
        (None, CLOUD | {"GH_HOST": "git.example"}, "login to git.example"),
        (None, JOB_ON_SERVER, "job"),
        ("github.com", JOB_ON_SERVER, "login to github.com"),
        ("github.com", JOB_ON_SERVER | {"GH_TOKEN": "job"}, "login to github.com"),
        ("github.com", JOB_ON_SERVER | {"GH_TOKEN": "cloud"}, "cloud"),
        ("acme.ghe.com", JOB_ON_CLOUD, "login to acme.ghe.com"),
        (None, JOB_ON_CLOUD | SERVER, "job"),
    ],
)
def test_a_token_is_chosen_only_for_its_own_host(host, variables, token):
    # Like the real one, this gh prefers a variable to its login.
    write("bin/gh", '#!/bin/sh\necho "${GH_TOKEN:-${GITHUB_TOKEN:-login to $4}}"').chmod(0o755)
    variables = variables | {"PATH": str(Path("bin").resolve())}
    assert find_token(variables, api_url(variables, host)) == token


def test_a_server_is_not_asked_with_another_hosts_token(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "cloud")
    monkeypatch.setenv("PATH", "")
    with serving(lambda _: (200, {})) as server:
        said = cli("pull", "github", "acme/shop", "--host", server.url, code=1).stderr
    assert ("set GH_ENTERPRISE_TOKEN" in said, server.requests) == (True, [])


def test_a_next_page_elsewhere_is_not_fetched():
    with (
        serving(lambda _: (200, {})) as other,
        serving(lambda _: (200, {}, {"link": f'<{other.url}/2>; rel="next"'})) as server,
        GitHub(server.url, "t0ken") as github,
        pytest.raises(ServiceError, match="another host"),
    ):
        list(github.pages("/1"))
    assert other.requests == []
