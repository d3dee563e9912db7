"""A chat model behind the OpenAI-compatible API."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from flaketui.errors import ModelError
from flaketui.text import one_line

TURN_ON = (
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
        """From the environment alone: a file in a repository must not choose where data goes."""
        url, name = (variables.get(f"FLAKETUI_AI_{part}", "").strip() for part in ("URL", "MODEL"))
        if not url or not name:
            raise ModelError(TURN_ON)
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

    async def ask(self, messages: list[Message], schema: Mapping[str, object]) -> str:
        import httpx

        request = {
            "model": self.name,
            "messages": messages,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "draft", "strict": True, "schema": schema},
            },
        }
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        body = b""
        try:
            async with (
                asyncio.timeout(self.timeout_s),
                httpx.AsyncClient(timeout=None) as client,
                client.stream(
                    "POST", f"{self.url}/chat/completions", json=request, headers=headers
                ) as response,
            ):
                if not response.is_success:
                    raise ModelError(
                        f"{self.destination} answered {response.status_code}: "
                        "check the address, the model's name and the key"
                    )
                async for chunk in response.aiter_bytes():
                    if len(body := body + chunk) > _MAX_ANSWER_BYTES:
                        raise ModelError(f"{self.destination} sent an answer of over a megabyte")
            return str(json.loads(body)["choices"][0]["message"]["content"])
        except TimeoutError:
            raise ModelError(
                f"{self.destination} did not answer in {self.timeout_s:g} s: "
                "raise FLAKETUI_AI_TIMEOUT"
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise ModelError(
                f"{self.destination} cannot be reached ({type(error).__name__})"
            ) from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ModelError(
                f"{self.destination} did not answer as the OpenAI API does: check the address"
            ) from None
