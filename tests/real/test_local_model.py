"""A real, very small model. It proves the plumbing and the gate, not the advice."""

import json
import os
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.real.conftest import shell
from tests.reports import SAMPLE, write


@pytest.fixture
def ollama(monkeypatch, tmp_path):
    tools = Path(os.environ["FLAKETUI_TOOLS"])
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {
        "OLLAMA_HOST": host, "OLLAMA_MODELS": tools / "models", "OLLAMA_NO_CLOUD": 1, "HOME": tmp_path,
        "FLAKETUI_AI_URL": f"http://{host}/v1", "FLAKETUI_AI_MODEL": "smol", "FLAKETUI_AI_TIMEOUT": 280,
    }  # fmt: skip
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    program = tools / "env" / "bin" / "ollama"
    with subprocess.Popen(
        [program, "serve"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as client:
                client.get(f"http://{host}/api/version").raise_for_status()
            write(
                "Modelfile", f"FROM {tools / 'smol'}\nPARAMETER seed 1\nPARAMETER num_predict 400\n"
            )
            shell(f"{program} create smol -f Modelfile")
            yield
        finally:
            server.terminate()


def test_a_real_models_draft_is_gated_and_shown(cli, ollama):
    accepted = 0
    for title in (
        "pays by card",
        "reorders by dragging",
        "uploads a product photo",
        "suggests as you type",
        "empty query",
        "user login",
    ):
        answer = cli.json("explain", title, "--db", SAMPLE, "--format", "json")
        if not answer["accepted"]:
            assert "grounding gate" in answer["why_not"]
            continue
        shown = answer["advisory"]
        given = {**shown, "facts": [fact["id"] for fact in shown["facts"]]}
        cli("explain", title, "--db", SAMPLE, "--check", "-", input=json.dumps(given))
        assert all(fact in answer["facts"] for fact in shown["facts"])
        accepted += 1
    assert accepted
