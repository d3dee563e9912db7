"""A wheel and a git URL, installed outside the checkout and driven in tmux."""

import sys
import time

import pytest

from tests.real.running import shell
from tests.reports import ONE_RUN, ROOT


class Terminal:
    def __init__(self, socket):
        self.tmux = f"tmux -u -S {socket}"

    def start(self, command):
        shell(f"{self.tmux} new -d -x 80 -y 24 '{command}; echo exit $?; cat'")

    def keys(self, keys):
        shell(f"{self.tmux} send-keys {keys}")

    def expect(self, words):
        """Another process gives no signal to wait on, so its screen is polled."""
        deadline = time.monotonic() + 30
        while words not in (screen := shell(f"{self.tmux} capture-pane -p -J").stdout):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)


@pytest.fixture
def terminal(tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("t") / "s")
    yield terminal
    shell(f"{terminal.tmux} kill-server", code=None)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_flaketui_opens_its_demo(terminal, source):
    shell(f"{sys.executable} -m venv env")
    if source == "wheel":
        shell(f"{sys.executable} -m build --outdir dist {ROOT} && env/bin/pip install dist/*.whl")
    else:
        shell(f"env/bin/pip install 'flaketui[all] @ git+file://localhost{ROOT}'")
    terminal.start("env/bin/flaketui demo")
    terminal.expect("@shop/identity")
    terminal.keys("C-c")
    terminal.expect("exit 0")


def test_reports_are_explored_without_being_kept_and_keys_may_be_typed_ahead(terminal, tmp_path):
    terminal.start(f"flaketui {ONE_RUN}/report.json")
    terminal.expect("applies a code")
    terminal.keys("/ receipt Enter Enter Enter Enter")
    terminal.expect("Attempt 1")
    terminal.expect("Test timeout of 4000ms")
    terminal.keys("q")
    terminal.expect("exit 0")
    assert list(tmp_path.iterdir()) == []


def test_the_editor_gets_the_terminal_and_gives_it_back(terminal):
    shell(
        f"flaketui import {ONE_RUN}/report.json; mkdir tests; printf '#!/bin/sh\\necho editing $*; read x' > ed; chmod +x ed; touch tests/basket.spec.ts"
    )
    terminal.start("EDITOR=./ed flaketui")
    terminal.expect("applies a code")
    terminal.keys("e")
    terminal.expect("editing +")
    terminal.keys("Enter")
    terminal.expect("Verdict")


def test_a_long_import_shows_progress(terminal):
    shell(f"mkdir many; for i in $(seq 60); do cp {ONE_RUN}/junit.xml many/$i.xml; done")
    terminal.start("flaketui import many")
    terminal.expect("Importing 60 reports  [####")
    terminal.expect("59 reports already counted")
