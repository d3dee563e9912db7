"""A chat model behind the OpenAI-compatible API."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from flaketui import network
from flaketui.errors import ModelError
from flaketui.redaction import REDACTED, clean_message
from flaketui.text import one_line

_NOT_CONFIGURED = (
    "the model is off: set FLAKETUI_AI_URL (such as http://localhost:11434/v1 for Ollama) "
    "and FLAKETUI_AI_MODEL"
)
DEFAULT_TIMEOUT_S = 120.0
_MAX_ANSWER_BYTES = 2**20
Message = dict[str, str]


@dataclass(frozen=True)
class Model:
    url: str
    name: str
    key: str | None = field(default=None, repr=False)
    timeout_s: float = DEFAULT_TIMEOUT_S

    @classmethod
    def configured(cls, variables: Mapping[str, str]) -> "Model":
        """Reads only environment variables, so that a repository's files cannot redirect data."""
        url, name = (variables.get(f"FLAKETUI_AI_{part}", "").strip() for part in ("URL", "MODEL"))
        if not url or not name:
            raise ModelError(_NOT_CONFIGURED)
        try:
            timeout = float(variables.get("FLAKETUI_AI_TIMEOUT") or DEFAULT_TIMEOUT_S)
            if urlsplit(url).scheme not in ("http", "https") or urlsplit(url).port == 0:
                raise ValueError
        except ValueError:
            raise ModelError(
                "FLAKETUI_AI_URL must be an http(s) address, "
                "and FLAKETUI_AI_TIMEOUT a number of seconds"
            ) from None
        return cls(
            url.rstrip("/"), name, variables.get("FLAKETUI_AI_KEY", "").strip() or None, timeout
        )

    @property
    def destination(self) -> str:
        return one_line(f"{self.name} at {urlsplit(self.url).netloc.rpartition('@')[2]}")

    @property
    def is_on_this_machine(self) -> bool:
        """Judged by the address as it is written. Any other name may resolve anywhere."""
        host = urlsplit(self.url).hostname or ""
        try:
            return host == "localhost" or ip_address(host).is_loopback
        except ValueError:
            return False

    async def ask(self, messages: list[Message], schema: Mapping[str, object]) -> str:
        import httpx

        strict = {"name": "draft", "strict": True, "schema": schema}
        # Servers differ in which formats they know, and refuse the others as a bad request.
        formats: list[dict[str, object]] = [
            {"response_format": {"type": "json_schema", "json_schema": strict}},
            {"response_format": {"type": "json_object"}},
            {},
        ]
        try:
            async with asyncio.timeout(self.timeout_s):
                for each in formats:
                    status, body = await self._post(
                        {"model": self.name, "messages": messages} | each
                    )
                    if status not in (400, 422):
                        break
        except TimeoutError:
            raise ModelError(
                f"{self.destination} did not answer in {self.timeout_s:g} s: "
                "raise FLAKETUI_AI_TIMEOUT"
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise ModelError(
                f"{self.destination} cannot be reached ({type(error).__name__}): "
                f"{network.connection_advice(error)}"
            ) from None
        if status >= 300:
            reason = _reason_in(body) or "check the address, the model's name and the key"
            raise self._error(f"answered {status}", reason)
        return self._text_of(body)

    async def _post(self, request: Mapping[str, object]) -> tuple[int, bytes]:
        import httpx

        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        url, body = f"{self.url}/chat/completions", bytearray()
        try:
            # With a transport of its own, httpx ignores HTTP_PROXY, which would take a local
            # model's request off this machine.
            direct = httpx.AsyncHTTPTransport() if self.is_on_this_machine else None
            client = httpx.AsyncClient(timeout=None, transport=direct)
        except network.SETUP_ERRORS as error:
            raise ModelError(network.setup_advice(error)) from None
        async with client, client.stream("POST", url, json=request, headers=headers) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _MAX_ANSWER_BYTES:
                    raise ModelError(f"{self.destination} sent an answer of over a megabyte")
        return response.status_code, bytes(body)

    def _text_of(self, body: bytes) -> str:
        try:
            choice = json.loads(body)["choices"][0]
            content = choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            # A reasoning model thinks aloud first, and some servers leave out the opening tag.
            text: str = content.rpartition("</think>")[2].partition("<think>")[0].strip()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reason = _reason_in(body) or "check the address"
            raise self._error("did not answer as the OpenAI API does", reason) from None
        if not text:
            stopped = f"its finish_reason is {choice.get('finish_reason') or 'missing'}"
            raise self._error("wrote no answer", str(choice["message"].get("refusal") or stopped))
        return text

    def _error(self, fault: str, reason: str) -> ModelError:
        """Redacts the server's message, which is untrusted and may repeat the API key."""
        reason = clean_message(reason.replace(self.key, REDACTED) if self.key else reason)
        return ModelError(f"{self.destination} {fault}: {one_line(reason)[:300].rstrip('.')}")


def may_send_source(variables: Mapping[str, str], model: Model | None = None) -> bool:
    """Without a model, the reader is unknown: an assistant may be reading the output."""
    if chosen := variables.get("FLAKETUI_AI_SEND_SOURCE", "").strip().lower():
        return chosen in ("1", "true", "yes")
    # Ollama passes a request for a model such as gpt-oss:120b-cloud on to its own servers.
    return bool(model and model.is_on_this_machine and not model.name.lower().endswith("cloud"))


def _reason_in(body: bytes) -> str | None:
    """The server's error message: plain text, or one of several JSON fields."""
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        text = body.decode(errors="replace").strip()
        return None if text.startswith("<") else text
    while found and not isinstance(found, str):
        if isinstance(found, dict):
            found = next(filter(None, map(found.get, ("error", "message", "detail", "msg"))), None)
        else:
            found = found[0] if isinstance(found, list) else None
    return str(found) if found else None
