import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from flaketui.cli import main

pytest_plugins = ["tests.github", "tests.model_server"]

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

_SURROUNDINGS = (
    "GITHUB_", "GITLAB_", "CI_", "CIRCLE", "BUILDKITE", "TF_BUILD", "JENKINS_", "GH_", "GIT_",
    "FLAKETUI_DB", "FLAKETUI_REMOTE", "AWS_", "AZURE_", "GOOGLE_", "FLAKETUI_AI", "FLAKETUI_THEME", "NO_COLOR", "VISUAL", "EDITOR",
)  # fmt: skip


@pytest.fixture(autouse=True)
def _alone(tmp_path, tmp_path_factory, monkeypatch):
    """Each test starts in an empty folder, outside CI and outside any repository."""
    for name in list(os.environ):
        if name == "CI" or name.startswith(_SURROUNDINGS):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "platformdirs.user_cache_path", lambda *_, **__: tmp_path_factory.getbasetemp() / "cache"
    )


class Cli:
    def __call__(self, *arguments, code=0, input=None):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), input=input, catch_exceptions=False
        )
        assert code in (None, result.exit_code), result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, **options).stdout)

    def add(self, *arguments, **options):
        return self.json("import", "--json", *arguments, **options)

    def rows(self, view, *arguments):
        return self.json("export", view, "--format", "json", "--since", "all", *arguments)["rows"]

    def by_title(self, view="tests", *arguments):
        return {row["title"]: row for row in self.rows(view, *arguments)}


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def corpus():
    if not os.environ.get("FLAKETUI_CORPUS"):
        pytest.skip("FLAKETUI_CORPUS is not set")
    return Path(os.environ["FLAKETUI_CORPUS"])


@pytest.fixture
def git(tmp_path):
    def run(*arguments):
        command = [
            "git",
            "-c",
            "user.name=Test Bot",
            "-c",
            "user.email=bot@example.com",
            *arguments,
        ]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    run("init", "-q", "-b", "main")
    (tmp_path / "app.py").write_text("")
    run("add", "app.py")
    run("commit", "-qm", "Start")
    return run


@pytest.fixture
def lean_pytest(monkeypatch):
    """This environment's pytest is on the PATH, and starts quickly."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def fake_runner(monkeypatch):
    from tests.fake_runner import install

    install(monkeypatch)
