"""The copy in which trials run, and other versions of the code in it."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from flaketui.errors import UsageError
from flaketui.hunt import project_files
from flaketui.hunt.versions import Version, Versions
from flaketui.hunt.working_copy import WORKING_TREE, WorkingCopy
from flaketui.scratch import scratch_folder
from tests.reports import write


@pytest.fixture
def scratch():
    with scratch_folder() as folder:
        yield folder


@pytest.fixture
def copied(scratch):
    return lambda folder=".": WorkingCopy(Path(folder).resolve(), scratch, [], lambda: None)


def contents(folder):
    files = (
        each for each in Path(folder).rglob("*") if each.is_file() and ".git" not in each.parts
    )
    return {each.relative_to(folder).as_posix(): each.read_text() for each in files}


def test_no_write_in_the_copy_reaches_the_project(copied):
    for name in (
        "app/data/a.txt",
        "app/node_modules/lib/index.js",
        "app/packages/ui/b.js",
        "shared.env",
    ):
        write(name, "mine")
    write("app/.env.local", f"DATA={Path('app/data').resolve()}")
    write("app/vendored/.git", "gitdir: ../.git/modules/vendored")
    Path("app/absolute").symlink_to(Path("app/data").resolve())
    Path("app/around").symlink_to("../app/data/a.txt")
    Path("app/node_modules/ui").symlink_to("../packages/ui")
    Path("app/.env").symlink_to("../shared.env")
    Path("app/up").symlink_to("..")
    before, copy = contents("."), copied("app")

    assert (copy.root / ".env.local").read_text() == f"DATA={copy.root / 'data'}"
    assert not (copy.root / "vendored/.git").exists()
    names = "absolute/a.txt around node_modules/ui/b.js node_modules/lib/index.js .env up/app/data/a.txt"
    for name in names.split():
        assert (copy.root / name).read_text() in ("mine", "spoilt")
        (copy.root / name).write_text("spoilt")
    assert contents(".") == before


def test_what_lies_beside_the_project_is_found_from_the_copy(copied):
    write("app/a.py", "")
    write("library/b.py", "shared")
    assert (copied("app").root / "../library/b.py").read_text() == "shared"


def test_variables_lead_to_the_copy_and_hold_none_of_gits(copied, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tmp_path}/app.db")
    monkeypatch.setenv("OTHER", f"{tmp_path}-other/app.db")
    monkeypatch.setenv("GIT_INDEX_FILE", "index.lock")
    copy = copied()
    variables = copy.variables(copy.root, old_code=False)
    assert variables["DATABASE_URL"] == f"sqlite:///{copy.root}/app.db"
    assert (variables["OTHER"], variables.get("GIT_INDEX_FILE")) == (os.environ["OTHER"], None)


def test_a_virtual_environment_imports_its_packages_and_the_copy_of_an_editable_one(
    copied, tmp_path
):
    venv.create(".venv", symlinks=True)
    [packages] = Path(".venv").glob("lib/*/site-packages")
    write(packages / "installed.py", "")
    write(packages / "editable.pth", str(tmp_path / "lib"))
    write("lib/own.py", "")
    write(
        ".venv/bin/tool",
        f"#!{tmp_path}/.venv/bin/python\nimport installed, own, sys\nprint(own.__file__, sys.prefix)",
    )
    Path(".venv/bin/tool").chmod(0o755)
    copy = copied()
    variables = copy.variables(copy.root, old_code=False)
    said = subprocess.check_output([copy.root / ".venv/bin/tool"], env=variables, text=True)
    assert said.split() == [str(copy.root / "lib/own.py"), str(copy.root / ".venv")]
    assert not (copy.root / packages / "installed.py").exists()


def test_git_works_in_the_copy_and_cannot_change_the_repository(copied, git):
    git("tag", "v1")
    copy, refs = copied(), git("show-ref")
    assert git("-C", copy.root, "describe", "--tags", "--dirty") == "v1"
    git("-C", copy.root, "commit", "--allow-empty", "-m", "In the copy")
    subprocess.run(["git", "push", "origin", "HEAD:other"], cwd=copy.root, capture_output=True)
    assert git("show-ref") == refs


def test_switching_gives_each_version_exactly_and_undoes_the_trials(copied, git, scratch):
    old = {"app.py": "old", "gone.py": "old", "thing/inner.py": "old", "same.py": "same"}
    for name, text in old.items():
        write(name, text)
    git("add", ".")
    git("commit", "-qm", "Old")
    commit = git("rev-parse", "HEAD")
    git("rm", "-rq", "gone.py", "thing")
    write("thing", "now a file")
    git("add", ".")
    git("commit", "-qm", "New")
    write("app.py", "new")
    write("package/untracked.py", "new")
    copy = copied()
    overlay = Versions(copy.project, scratch).overlay_for(Version(commit))
    for version, expected in [(overlay, old), (WORKING_TREE, contents("."))] * 2:
        write(copy.root / "same.py", "spoilt")
        write(copy.root / "left/behind.txt", "")
        copy.switch_to(version)
        assert contents(copy.root) == expected
        assert (copy.root / "package").exists() is (version is WORKING_TREE)


def test_two_versions_of_one_size_and_time_do_not_share_bytecode(copied, git, scratch):
    write("app.py", "print('old')")
    git("commit", "-qam", "Old")
    write("app.py", "print('new')")
    copy = copied()
    versions = Versions(copy.project, scratch)
    overlay = versions.overlay_for(Version(versions.head))
    os.utime(overlay.files["app.py"], ns=(0, Path("app.py").stat().st_mtime_ns))
    said = []
    for version in (WORKING_TREE, overlay, WORKING_TREE):
        copy.switch_to(version)
        said += subprocess.check_output(
            [sys.executable, "-Ec", "import app"], cwd=copy.root
        ).split()
    assert said == [b"new", b"old", b"new"]


def test_large_ignored_data_is_left_out_and_a_huge_project_is_refused(copied, git, monkeypatch):
    monkeypatch.setattr(project_files, "LARGEST_IGNORED", 50_000)
    monkeypatch.setattr(project_files, "LARGEST_PROJECT", 200_000)
    write(".gitignore", "data\nsmall\n")
    write("data/big.csv", "x" * 300_000)
    write("small/a.csv", "x")
    copy = copied()
    assert (copy.project.left_out, "small/a.csv" in contents(copy.root)) == (["data"], True)
    write(".gitignore", "")
    with pytest.raises(UsageError, match="too much to copy"):
        copied()


def test_outside_git_the_root_is_the_nearest_folder_with_settings(tmp_path):
    write("app/pyproject.toml", "")
    write("app/tests/test_a.py", "")
    assert project_files.project_root(Path("app/tests")) == tmp_path / "app"
