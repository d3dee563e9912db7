"""flaketui installs from wheels alone, with no compiler, wherever teams run it."""

import subprocess
import sys

import pytest

from tests.reports import ROOT


@pytest.mark.parametrize(
    ("platform", "python"),
    [
        ("x86_64-unknown-linux-musl", "3.12"),
        ("aarch64-unknown-linux-musl", "3.14"),
        ("aarch64-pc-windows-msvc", "3.12"),
        ("aarch64-pc-windows-msvc", "3.14"),
        ("x86_64-pc-windows-msvc", "3.11"),
        ("aarch64-apple-darwin", "3.15"),
        ("x86_64-manylinux_2_28", "3.15"),
    ],
)
@pytest.mark.parametrize("extras", [(), ("--extra", "remote")], ids=["plain", "as the Action does"])
def test_every_dependency_has_a_wheel(platform, python, extras):
    # Not pip, which reads markers such as sys_platform from the machine that it runs on.
    command = [
        sys.executable, "-m", "uv", "pip", "compile", ROOT / "pyproject.toml", *extras,
        "--only-binary", ":all:", "--python-platform", platform, "--python-version", python,
        "--python", sys.executable,
    ]  # fmt: skip
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
