"""The values of a project's .env files are hidden, and its ordinary settings are not."""

import os
from pathlib import Path

import pytest

from flaketui.redaction import project_secrets
from tests.reports import case, junit, write

VALUE = "plum-otter-4471-vane"
RANDOM = "Zq7xK2mP9vLw4Rt8"
UUID = "9f8a7b6c-5d4e-3f2a-1b0c-9d8e7f6a5b4c"


def hidden(text):
    return project_secrets(variables={}).hide(text) != text


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (f"API_TOKEN={VALUE}", VALUE),
        (f"export DB_PASSWORD='{VALUE}'  # rotate", VALUE),
        (f'no setting here\nSIGNING_KEY="head\n{RANDOM}\n"', RANDOM),
        (f"STRIPE={RANDOM}", RANDOM),
        (f"RPC_URL=https://node.example/v2/{RANDOM}", f"url: /v2/{RANDOM}"),
        (f"ALERT_WEBHOOK_URL=https://chat.example/in/{UUID}", f"url: /in/{UUID}"),
        ("DATABASE_URL=postgresql://app:p@Heron88x@db/shop", "no route to heron88x"),
    ],
)
def test_secrets_are_hidden(line, text):
    write(".env", line)
    assert hidden(text)


@pytest.mark.parametrize(
    "line",
    [
        "DEBUG=true",
        "PORT=543210",
        "DB_HOST=db-7f3a9c1e5b.eu-west-1.rds.example.com",
        "UPSTREAM=ec2-3-91-2-4.compute-1a2b3c.example.com:8080",
        "BASE_URL=https://shop.example/api/v2/orders",
        "DB_USER=shop_app_user",
        "POSTGRES_PASSWORD=postgres",
        f"TENANT={UUID}",
        "GIT_SHA=9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c",
        f"NEXT_PUBLIC_MAPS={RANDOM}",
        "STARTS=2026-03-01T09:00:00Z",
        "RUNTIME=python3.11-x86_64-manylinux2014",
        "DJANGO_SETTINGS_MODULE=shop.settings.e2e",
    ],
)
def test_ordinary_settings_stay(line):
    write(".env", line)
    assert not hidden(line.partition("=")[2])


@pytest.mark.parametrize("name", [".env", ".env.test.local", "ci.env", "../.env", "../../.env"])
def test_files_are_read_up_to_the_repositorys_root(git, monkeypatch, name):
    monkeypatch.chdir(write("apps/shop/app.py", "").parent)
    write(name, f"API_TOKEN={VALUE}")
    assert hidden(VALUE)


@pytest.mark.parametrize("in_git", [True, False])
def test_a_file_above_the_project_is_not_read(monkeypatch, in_git):
    write(".env", f"API_TOKEN={VALUE}")
    write("shop/.git/HEAD" if in_git else "shop/app.py", "")
    monkeypatch.chdir("shop")
    assert not hidden(VALUE)


def test_two_files_may_give_one_name_different_values():
    write(".env", f"API_TOKEN={VALUE}")
    Path(".env.local").write_text(f"API_TOKEN={RANDOM}\r\n", "utf-16")
    assert hidden(VALUE)
    assert hidden(RANDOM)


def test_a_sample_gives_only_what_looks_like_a_real_key():
    write(".env.example", f"API_TOKEN=put-your-token-here\nDB_PASSWORD=shopdev1\nKEY_2={RANDOM}")
    assert not hidden("put-your-token-here shopdev1")
    assert hidden(RANDOM)


def test_what_is_no_readable_file_is_skipped():
    write(".env/bin/python", "")
    os.mkfifo(".env.pipe")
    Path(".env.link").symlink_to("nowhere")
    Path("binary.env").write_bytes(bytes(range(256)))
    assert project_secrets(variables={}).is_empty


def test_they_reach_neither_the_database_nor_the_remote(cli):
    cli.add(junit("a.xml", case("a", "x", message=f"refused {VALUE}")), "--db", "early.db")
    write(".env", f"API_TOKEN={VALUE}")
    cli.add("a.xml")
    assert b"otter" not in Path("flaketui.db").read_bytes()
    cli("push", "history", "--db", "early.db")
    Path(".env").unlink()
    cli("pull", "history", "--since", "all", "--db", "pulled.db")
    [row] = cli.rows("results", "--db", "pulled.db")
    assert row["attempts"][0]["message"] == "refused [redacted]"
