"""The released versions, run from their own commits."""

import io
import os
import subprocess
import sys
import tarfile

import pytest

from tests.reports import ROOT

SCHEMA_4, SCHEMA_6, SCHEMA_7 = "1ff54aa", "9e2d4cd", "355e713"


def release(commit, folder):
    """Unpacks the commit's source, and returns a function that runs its command there."""
    archive = subprocess.run(["git", "archive", commit, "flaketui"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(folder, filter="data")

    def run(*arguments):
        command = [sys.executable, "-m", "flaketui", *map(str, arguments)]
        return subprocess.run(
            command, cwd=folder, env={"PATH": os.environ["PATH"]}, check=True, capture_output=True
        ).stdout

    return run
