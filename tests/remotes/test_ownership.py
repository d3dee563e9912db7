"""A remote belongs to one repository."""

import shutil
import subprocess
import sys
from contextlib import chdir
from itertools import count
from pathlib import Path

import pytest

from flaketui.ingest.ownership import normalized_address
from flaketui.times import MINUTE
from tests.reports import case, junit, now

_minutes = count(1)


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Bot", "-c", "user.email=bot@example.com", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def repository(name):
    git(".", "init", "-q", name)
    git(name, "remote", "add", "origin", f"https://git.example/acme/{name}.git")
    commit(name, times=2)
    return name


def commit(folder, times=1):
    for _ in range(times):
        git(folder, "commit", "-q", "--allow-empty", "-m", f"Work on {folder}")


def clone(source, name, origin, shallow=False):
    git(
        ".",
        "clone",
        "-q",
        *(["--depth=1"] if shallow else []),
        Path(source).absolute().as_uri(),
        name,
    )
    git(name, "remote", "set-url", "origin", origin)
    return name


@pytest.fixture
def push(cli, tmp_path, monkeypatch):
    """Imports a run in a folder, and pushes from there."""
    monkeypatch.setenv("FLAKETUI_REMOTE", str(tmp_path / "remote"))

    def push(folder, *flags, code=0, test="pays"):
        with chdir(folder):
            head = ["--commit", git(".", "rev-parse", "HEAD")] if Path(".git").exists() else []
            cli.add(
                junit("a.xml", case("health"), case(test), at=now() - next(_minutes) * MINUTE),
                *head,
            )
            return cli("push", *flags, code=code).stderr

    return push


def remote_files():
    return sorted(Path("remote").rglob("*.*"))


def test_another_repository_neither_pushes_nor_pulls_unless_it_insists(cli, push):
    push(repository("shop"))
    before = remote_files()
    said = push(repository("private"), code=1, test="hides")
    assert "another repository (git.example/acme/shop)" in said
    assert "--claim" in said
    assert "nothing was pushed" in cli("push", "--db", "private/flaketui.db", code=1).stderr
    assert remote_files() == before
    with chdir("private"):
        assert "nothing was pulled" in cli("pull", code=1).stderr
        assert "pays" not in cli.by_title()
        cli("pull", "../remote")
        assert "pays" in cli.by_title()
    push("private", "--claim")
    assert "Pushed" in push("private")
    assert "Pushed" in push("shop")


def test_run_says_when_it_sends_results_and_keeps_its_exit_code_when_refused(cli, push):
    write = (
        "open('r.xml', 'w').write('<testsuite><testcase classname=\"c\" name=\"{}\"/></testsuite>')"
    )
    said = {}
    for name in ("shop", "private"):
        with chdir(repository(name)):
            said[name] = cli("run", "--", sys.executable, "-c", write.format(name)).stderr
            assert list(cli.by_title()) == [name]
    assert "pushed 1 result in 1 file to " in said["shop"]
    assert "nothing was pushed or pulled" in said["private"]


@pytest.mark.parametrize(
    ("origin", "shallow", "commits"),
    [
        ("git@git.example:Acme/shop", True, 3),
        ("https://git.example/ada/fork.git", False, 3),
        ("https://git.example/acme/renamed.git", True, 0),
        ("https://git.example/acme/renamed.git", True, 1),
    ],
    ids=["shallow over ssh", "fork", "renamed and shallow", "the same, a commit later"],
)
def test_other_clones_of_the_repository_push(push, origin, shallow, commits):
    push(repository("shop"))
    commit("shop", commits)
    assert "Pushed" in push(clone("shop", "second", origin, shallow))
    commit("shop", 3)
    assert "Pushed" in push(clone("shop", "third", origin, shallow=True))


def test_a_shallow_clone_of_a_local_checkout_pushes(push):
    push(repository("shop"))
    commit("shop", 3)
    assert "Pushed" in push(clone("shop", "copy", Path("shop").absolute().as_uri(), shallow=True))


def test_a_shallow_clone_of_another_repository_is_refused(push):
    push(clone(repository("shop"), "one", "git@git.example:acme/shop.git", shallow=True))
    push(clone(repository("private"), "two", "git@git.example:acme/private.git", True), code=1)


def test_a_ci_job_is_known_by_its_id_after_a_rename_and_with_no_checkout(push, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.example")
    for name, number, code in (("shop", 1, 0), ("renamed", 1, 0), ("private", 2, 1)):
        monkeypatch.setenv("GITHUB_REPOSITORY", f"acme/{name}")
        monkeypatch.setenv("GITHUB_REPOSITORY_ID", str(number))
        Path(name).mkdir()
        push(name, code=code)


def test_a_folder_with_no_git_pushes_before_and_after_the_owner(push):
    Path("plain").mkdir()
    push("plain")
    push(repository("shop"))
    assert "Pushed" in push("plain")


def test_a_remote_that_names_no_owner_goes_to_the_repository_whose_commits_it_has(push):
    push(repository("shop"))
    shutil.rmtree("remote/repository")
    push(repository("private"), code=1, test="hides")
    commit("shop", 3)
    push(clone("shop", "job", "https://git.example/acme/shop", shallow=True), test="lists")
    assert not Path("remote/repository").exists()
    push("shop")
    push(clone("private", "other", "https://git.example/acme/private", shallow=True), code=1)


def test_no_credential_of_the_origin_is_recorded(push):
    git(
        repository("shop"),
        "remote",
        "set-url",
        "origin",
        "https://ci:heron88@git.example/acme/shop",
    )
    push("shop")
    assert not [each for each in remote_files() if b"heron88" in each.read_bytes()]


@pytest.mark.parametrize(
    ("ssh", "https"),
    [
        ("git@github.com:acme/shop.git", "https://x:y@GitHub.com/Acme/Shop/"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "https://github.com/acme/shop"),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "https://acme@dev.azure.com/acme/web/_git/shop"),
        ("ssh://git@code.example:7999/web/shop.git", "https://code.example/scm/web/shop.git"),
        ("/srv/git/shop.git", "file:///srv/git/shop"),
    ],
)
def test_the_spellings_of_an_address_are_one(ssh, https):
    assert normalized_address(ssh) == normalized_address(https)
