"""A team's history in a real S3 server, and the documented query in ClickHouse's engine."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from flaketui.times import DAY
from tests.processes import start_flaketui, wait_for
from tests.reports import SAMPLE, case, junit, now
from tests.shared_history import documented_query, views

_KEY, _SECRET = "flaketui", "made-up-for-this-test"


@pytest.fixture
def s3(monkeypatch, tmp_path):
    """The server's address. It has the bucket acme-ci."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {
        "MINIO_ROOT_USER": _KEY, "MINIO_ROOT_PASSWORD": _SECRET, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off",
        "AWS_ACCESS_KEY_ID": _KEY, "AWS_SECRET_ACCESS_KEY": _SECRET, "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{host}", "AWS_EC2_METADATA_DISABLED": "true", "HOME": tmp_path,
    }  # fmt: skip
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    Path("drive/acme-ci").mkdir(parents=True)
    command = [
        Path(os.environ["FLAKETUI_TOOLS"], "env/bin/minio"),
        "server",
        "drive",
        "--address",
        host,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as client:
                deadline = time.monotonic() + 60
                while not client.get(f"http://{host}/minio/health/cluster").is_success:
                    assert time.monotonic() < deadline
                    time.sleep(0.1)
            yield f"http://{host}"
        finally:
            server.kill()


@pytest.mark.usefixtures("s3")
def test_jobs_push_at_once_and_a_fresh_one_pulls_the_same_views(cli, monkeypatch):
    remote = "s3://acme-ci/flaketui/shop"
    for db in ("0.db", "1.db"):
        cli.add(SAMPLE, "--db", db)
    killed, *pushes = (
        start_flaketui("push", remote, "--db", db) for db in ("0.db", "0.db", "1.db")
    )
    while not list(Path("drive").rglob("*.parquet")) and killed.poll() is None:
        time.sleep(0.01)
    killed.kill()
    assert [wait_for(each)[0] for each in (killed, *pushes)] == [-9, 0, 0]
    cli("pull", remote, "--since", "all")
    assert views(cli, "flaketui.db") == views(cli, "0.db")
    assert (
        f"Fetched 0 of {len(cli.rows('runs'))} files"
        in cli("pull", remote, "--since", "all").stderr
    )

    assert "NoSuchBucket" in cli("pull", "s3://no-such-bucket/x", code=1).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    assert "AWS_SECRET_ACCESS_KEY" in cli("push", remote, code=1).stderr


def test_the_documented_clickhouse_query_ranks_flakes_in_place(cli, s3):
    import chdb

    for repository, marks in (("shop", "~~.."), ("billing", "~...")):
        for day, mark in enumerate(marks):
            path = junit("a.xml", case("pays", mark), case("lists"), at=now() - day * DAY)
            for flags in ([], ["--branch", "main"]):
                cli.add(path, "--db", f"{repository}.db", *flags)
                cli("push", f"s3://acme-ci/flaketui/{repository}", "--db", f"{repository}.db")
    query = documented_query("ClickHouse").replace(
        "https://acme-ci.s3.amazonaws.com", f"{s3}/acme-ci"
    )
    query = query.replace(".parquet')", f".parquet', '{_KEY}', '{_SECRET}')")
    rows = json.loads(chdb.query(query, "JSON").bytes())["data"]
    assert [(row["repository"], int(row["flakes"]), int(row["results"]), row["seconds_lost"]) for row in rows] == [
        ("shop", 2, 4, 2), ("billing", 1, 4, 1),
    ]  # fmt: skip
