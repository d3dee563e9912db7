"""Starts flaketui and pytest as real processes."""

import os
import subprocess
import sys

from tests.reports import ROOT


def start_flaketui(*arguments, program=("-m", "flaketui"), **options):
    return subprocess.Popen(
        [sys.executable, *program, *map(str, arguments)],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        env={**os.environ, "PYTHONPATH": str(ROOT)}, **options,
    )  # fmt: skip


def wait_for(process):
    output = process.communicate(timeout=240)[0]
    return process.returncode, output


PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
