"""A stand-in for a model's server, for the answers that a real model will not give on demand."""

import json
import threading

import pytest

from tests.drafts import draft
from tests.servers import serving


@pytest.fixture
def model(monkeypatch):
    """Answers with each of `replies` in turn, and then the last again."""
    stall = threading.Event()

    def answer(request):
        reply = server.replies[min(len(server.requests), len(server.replies)) - 1]
        server.asked.set()
        if reply == "stall":
            stall.wait(30)
        return (
            reply
            if isinstance(reply, tuple)
            else (200, {"choices": [{"message": {"content": json.dumps(reply)}}]})
        )

    with serving(answer) as server:
        server.replies, server.asked = [draft()], threading.Event()
        for name, value in {"URL": f"{server.url}/v1", "MODEL": "stand-in", "KEY": "k3y"}.items():
            monkeypatch.setenv(f"FLAKETUI_AI_{name}", value)
        yield server
        stall.set()
