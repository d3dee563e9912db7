"""A real, very small model. It proves the plumbing and the gate, not the advice."""

import asyncio
import json
import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import jsonschema
import msgspec
import pytest

from benchmarks.drafts import DRAFTS
from flaketui.advice.explain import explain
from flaketui.advice.fact import MAX_BYTES, Facts
from flaketui.advice.model_client import Model
from tests.drafts import draft
from tests.real.running import shell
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
        "FLAKETUI_AI_SEND_SOURCE": 1,  # so that --facts and --check see what the model saw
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
                "Modelfile",
                f"FROM {tools / 'smol'}\nPARAMETER seed 1\nPARAMETER num_predict 1000\n",
            )
            shell(f"{program} create smol -f Modelfile")
            yield
        finally:
            server.terminate()


@pytest.fixture
def answers(monkeypatch):
    """What the model really said, with the schema that it was given."""
    heard, ask = [], Model.ask

    async def listening(model, messages, schema):
        heard.append((await ask(model, messages, schema), schema))
        return heard[-1][0]

    monkeypatch.setattr(Model, "ask", listening)
    return heard


def test_a_real_models_draft_is_shown_only_if_the_gate_passes_it(cli, ollama, answers):
    for title in ("pays by card", "empty query"):
        answers.clear()
        command = ("explain", title, "--db", SAMPLE)
        result = cli(*command)
        assert len(answers) in (1, 2)
        for answer, schema in answers:
            # A model this small may ramble until its tokens run out.
            assert answer.startswith("{")
            with suppress(json.JSONDecodeError):
                jsonschema.validate(json.loads(answer), schema)

        drafts = [answer for answer, _ in answers]
        if result.stdout.splitlines()[-1].startswith("No explanation"):
            assert len(drafts) == 2
            facts = cli.json(*command, "--facts")["facts"]
            assert [line for line in result.stdout.splitlines() if line] == [
                *(
                    line
                    for fact in facts
                    for line in f"{fact['id']}  {fact['text']}".replace("\n", "\n  | ").splitlines()
                ),
                "No explanation: both of the model's drafts were rejected by the grounding gate.",
            ]
        else:
            checked = cli(*command, "--check", "-", input=drafts.pop())
            # The first line names the model.
            assert result.stdout.splitlines()[1:] == checked.stdout.splitlines()[1:]
        for rejected in drafts:
            cli(*command, "--check", "-", input=rejected, code=1)
        assert len(result.stderr.splitlines()) == 1


def test_the_largest_request_fits_the_default_context(ollama, monkeypatch):
    """Ollama cuts a longer request without a word, so its own count of the tokens is read."""
    subjects = json.loads(DRAFTS.read_text("utf-8"))["subjects"]
    facts = msgspec.convert(subjects.pop("race")["facts"], Facts)
    for fact in (each for other in subjects.values() for each in other["facts"]["listed"]):
        facts.add(fact["text"], *fact["supports"], kind=fact["kind"])
    facts = facts.to_send(with_source=True)
    assert sum(each.size for each in facts.listed) > 0.9 * MAX_BYTES
    tokens = []

    async def counting(model, messages, schema):
        request = {"model": model.name, "messages": messages, "max_tokens": 1}
        answer = httpx.post(f"{model.url}/chat/completions", json=request, timeout=280)
        tokens.append(answer.json()["usage"]["prompt_tokens"])
        names = " ".join(f"The page calls loadPart{number} too late." for number in range(25))
        return json.dumps(draft(names))

    monkeypatch.setattr(Model, "ask", counting)
    asyncio.run(explain(facts, Model.configured(os.environ)))
    print("tokens:", tokens)
    room_for_the_answer = 350
    assert 1500 < tokens[0] < tokens[1] <= 4096 - room_for_the_answer
