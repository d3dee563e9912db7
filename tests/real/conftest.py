"""Tests that drive real programs. `make test-real` installs and runs them."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.real.running import HERE, shell
from tests.reports import write


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(HERE):
            item.add_marker(pytest.mark.real)


@pytest.fixture(autouse=True)
def _flaketui_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.delenv("CI", raising=False)


@pytest.fixture(autouse=True, scope="session")
def _own_gradle_daemons(tmp_path_factory):
    """The tests share one daemon. In a home of their own, stopping it leaves the user's alone."""
    home = tmp_path_factory.mktemp("gradle")
    (home / "gradle.properties").write_text(
        "org.gradle.daemon.idletimeout=120000\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADLE_USER_HOME", str(home))
        yield
        if (home / "daemon").exists():
            shell("gradle --stop", code=None)


CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture
def playwright_project(tmp_path):
    """Writes a config beside the installed Playwright, with the system's Chromium."""
    (tmp_path / "node_modules").symlink_to(HERE / "node_modules")

    def configure(settings=""):
        launch = (
            f"{{ executablePath: {shutil.which('chromium') or ''!r}, args: {CHROMIUM_FLAGS!r} }}"
        )
        write(
            "playwright.config.js",
            f"const launchOptions = {launch};\n"
            f"module.exports = {{ testDir: 'e2e', workers: 1, use: {{ launchOptions }}, {settings} }};",
        )

    configure()
    return configure
