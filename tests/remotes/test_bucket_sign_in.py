"""Keyless sign-in to GCS and Azure. A local server plays the store and its metadata service."""

import json
import os
from pathlib import Path

import pytest

from flaketui.errors import RemoteError
from flaketui.remotes.bucket import Bucket
from tests.reports import write
from tests.servers import serving


@pytest.fixture
def store(monkeypatch, tmp_path):
    with serving(lambda _: (200, b"<Listing><Blobs></Blobs></Listing>")) as server:
        address = server.url.removeprefix("http://")
        variables = {
            "PATH": str(tmp_path / "tools"),
            "GOOGLE_BASE_URL": server.url, "GOOGLE_ALLOW_HTTP": "true",
            "GCE_METADATA_HOST": address, "GCE_METADATA_IP": address,
            "GOOGLE_APPLICATION_CREDENTIALS": str(write("keyless.json", '{"type": "external_account"}')),
            "AZURE_STORAGE_ACCOUNT_NAME": "acme", "AZURE_ENDPOINT": server.url, "AZURE_ALLOW_HTTP": "true",
            "AZURE_MSI_ENDPOINT": server.url, "AZURE_CONFIG_DIR": str(tmp_path / "azure"),
        }  # fmt: skip
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield server


def _tool(name, output):
    write(f"tools/{name}", f"#!/bin/sh\necho '{output}'")
    Path("tools", name).chmod(0o755)


def _token_sent(store, url):
    assert Bucket(url, os.environ).files() == []
    return store.requests[-1].headers["authorization"]


def test_keyless_google_credentials_get_their_token_from_gcloud(store):
    _tool("gcloud", "from-gcloud")
    assert _token_sent(store, "gs://acme/shop") == "Bearer from-gcloud"


def test_without_gcloud_a_bearer_token_is_asked_for_and_used(store, monkeypatch):
    with pytest.raises(RemoteError, match=r"gcloud.*GOOGLE_BEARER_TOKEN"):
        Bucket("gs://acme/shop", os.environ).files()
    monkeypatch.setenv("GOOGLE_BEARER_TOKEN", "given")
    assert _token_sent(store, "gs://acme/shop") == "Bearer given"


def test_az_login_is_picked_up_unless_there_is_a_key(store, monkeypatch):
    write("azure/azureProfile.json", '\ufeff{"subscriptions": [{"name": "CI"}]}')
    token = {"accessToken": "from-az", "expiresOn": "2099-01-01 00:00:00.000000", "expires_on": 4070908800, "tokenType": "Bearer"}  # fmt: skip
    _tool("az", json.dumps(token))
    assert _token_sent(store, "az://history/shop") == "Bearer from-az"
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "a2V5")
    assert _token_sent(store, "az://history/shop").startswith("SharedKey")
