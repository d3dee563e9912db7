"""Short forms for the tests of one runner."""

from tests.real.conftest import shell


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
