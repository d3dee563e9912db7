"""Redaction's speed on real errors, and its growth on hostile text: four times the text should
take about four times as long."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from flaketui.redaction import MAX_MESSAGE, Secrets, clean_message

HOSTILE = [
    ".fill(", ".fill('", ".fill((", "headers: {", "→ GET ", "?a=", "auth/", "'x-", " \n", "token",
    "token=", "token: ", "password: '", "password ", "cookie: a=b; ", "cookie:", "secret>", "eyJ",
    "sk-", "sk-ab-", "://a:", "://", "curl ", "login -p", "<input ", "test_login[",
    "...", "pass\\\"",
    "\n> assert token ", "where 'token", "'token', ", "authorization: basic a=", "-----BEGIN ",
    "token\", \"a\": b, ", "bearer ", "password=\\\"", "expected: <token", "a:", "auth('", "a...",
    "[type=a, input_value=", "[parameters: ('a',\n", "Invalid header value b'", "host='a@",
    "Failing row contains (", "/services/T12", "1234567:AA",
]  # fmt: skip


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def hostile(piece: str, size: int) -> float:
    text = "HTTP/ @ token ', ' = " + piece * (size // len(piece))
    with Secrets({"API_TOKEN": "Zq7xK2mP9vLw4Rt8"}).watching() as secrets:
        return seconds(lambda: secrets.hide(clean_message(text)))


def real_errors() -> list[str]:
    errors: list[str] = []
    report = Path(__file__).parent.parent / "tests/fixtures/triage/report.json"
    json.loads(report.read_bytes(), object_hook=lambda each: errors.append(each.get("message")))
    return list(filter(None, errors))


if __name__ == "__main__":
    errors = real_errors() * 20
    took = seconds(lambda: list(map(clean_message, errors)))
    print(f"real errors: {sum(map(len, errors)) / took / 1e6:.1f} MB/s")
    times = {each: (hostile(each, MAX_MESSAGE), hostile(each, 4 * MAX_MESSAGE)) for each in HOSTILE}
    for piece, (short, long) in sorted(times.items(), key=lambda each: -each[1][1])[:6]:
        print(f"{piece!r:28} {long:.2f} s at the size limit, {long / short:.1f} times a quarter's")
