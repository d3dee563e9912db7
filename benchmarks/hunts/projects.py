"""Scratch copies of the suites, and running flaketui in them."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
NODE_MODULES = HERE.parents[1] / "tests" / "real" / "node_modules"


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        (home := self.folder.with_name(f"{self.folder.name}-home")).mkdir(exist_ok=True)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.variables = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "TMPDIR": str(home),
            "PORT": str(port),
            "CHROMIUM": shutil.which("chromium") or "",
            # Only the plugins that a hunt has to cope with, and not all that are installed here.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "-p xdist -p rerunfailures",
        }
        self.variables.pop("CI", None)

    @classmethod
    def copy_of(cls, suite, folder):
        shutil.copytree(suite, folder)
        if (suite / "server.js").exists():
            shutil.copy(HERE / "playwright.config.js", folder)
            (folder / "node_modules").symlink_to(NODE_MODULES)
        return cls(folder)

    def run(self, command):
        return subprocess.run(
            command, shell=isinstance(command, str), cwd=self.folder, env=self.variables,
            capture_output=True, text=True, check=False,
        )  # fmt: skip

    def flaketui(self, *arguments):
        done = self.run(["flaketui", *arguments, "--json"])
        if not done.stdout:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)

    def fix(self):
        """Each planted suite has one switch that mends its flakes."""
        for file in (*self.folder.glob("*.py"), *self.folder.glob("*.js")):
            text = file.read_text()
            mended = text.replace("FIXED = False", "FIXED = True")
            file.write_text(mended.replace("FIXED = false", "FIXED = true"))

    def touch(self):
        """An edit that fixes nothing, so that `verify` cannot tell by the files alone."""
        file = min((*self.folder.glob("*.py"), *self.folder.glob("*.js")))
        file.write_text(file.read_text() + "\n")


def downloaded(requirement, scratch):
    """A new copy of a source distribution."""
    archives = scratch / requirement.replace("==", "-")
    if not any(archives.glob("*.tar.gz")):
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary"]
        package = requirement.partition("=")[0]
        subprocess.run(
            [*pip, package, requirement, "-d", archives], check=True, capture_output=True
        )
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with tarfile.open(next(archives.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return Project(next(folder.iterdir()))
