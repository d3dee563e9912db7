"""Runs commands in a shell, with short forms for the tests of one runner."""

import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def shell(command, code=0, **options):
    result = subprocess.run(
        command, shell=True, capture_output=True, text=True, timeout=300, check=False, **options
    )
    assert code is None or result.returncode == code, result.stdout + result.stderr
    return result


def run(command, failing="", green=True):
    """`flaketui run`, in a project whose tests fail if FAILING has their name in it."""
    done = shell(f"export FAILING='{failing}'; flaketui run -- {command}", code=None)
    assert (done.returncode == 0) == green, done.stdout + done.stderr
    return done


def quarantine(cli, *names):
    for name in names:
        cli("quarantine", "add", name, "--force")


def ran(done):
    """The names that the tests printed, as in "ran:card"."""
    words = (done.stdout + done.stderr).split()
    return {word.partition("ran:")[2] for word in words if "ran:" in word}
