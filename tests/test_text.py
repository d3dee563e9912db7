from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.text import MAX_MESSAGE, clean_message, clean_name
from tests.reports import case, junit

SECRET = "Zq7xK2mP9vLw4Rt8"
LEAKS = [
    f"Authorization: Bearer {SECRET}",
    f"  - authorization: token {SECRET}",
    f"{{'Authorization': 'Basic {SECRET}=='}}",
    f'{{\\"Cookie\\":\\"a=b; sid={SECRET}\\"}}',
    f"Set-Cookie: theme=dark; sid={SECRET}; Path=/",
    f"'set-cookie': [ 'sid={SECRET}' ]",
    f'{{"name": "Authorization", "value": "{SECRET}"}}',
    f"[(b'authorization', b'{SECRET}')]",
    f"X-Api-Key: {SECRET}",
    f"postgres://app:{SECRET}@db:5432/shop",
    f"redis://:p@{SECRET}@cache",
    f"GET /cb?state=1&access_token={SECRET}&x=1",
    f"DB_PASSWORD={SECRET}",
    f"password = '{SECRET}'",
    f"deploy --token {SECRET}",
    f"password = {SECRET}",
    f"client_secret: {SECRET}",
    f"DB_PASS={SECRET}",
    f"<password>{SECRET}</password>",
    f"postgres://u:a/{SECRET}@db/x",
    f"https:\\/\\/u:{SECRET}@h\\/x",
    f"curl -s -u admin:{SECRET} http://h",
    f"authorization => Token {SECRET}",
    f"Authorization:\n  Token {SECRET}",
    f"{{ name: 'connect.sid', value: '{SECRET}' }}",
    f"sent ghp_{SECRET}{SECRET}",
    f"sent gh\x1b[1mp_{SECRET}\x1b[0m{SECRET}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{SECRET}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    f"> 4 | await page.getByLabel('Password').fill('{SECRET}');",
    f"waiting for getByLabel('Password')\n  - fill(\"{SECRET}\")",
]


@pytest.mark.parametrize("text", LEAKS)
def test_secrets_go(text):
    cleaned = clean_message(f"before\n{text}\nafter")
    assert SECRET not in cleaned
    assert cleaned.startswith("before\n")
    assert cleaned.endswith("\nafter")


@pytest.mark.parametrize(
    "text",
    [
        "SyntaxError: Unexpected token '<'",
        "Unexpected token: } in JSON",
        "const token = await getToken();",
        "assert token == expected",
        "Basic authentication failed",
        "GET http://localhost:3000/@vite/client",
        "expected 401 at http://localhost:3000/login?next=/a",
        "at file:///app/node_modules/@scope/pkg/index.js:1:2",
    ],
)
def test_ordinary_errors_stay(text):
    assert clean_message(text) == text


@pytest.mark.parametrize(
    "name", ["Cookie: banner hides", "test_auth[token=None]", "password: too short"]
)
def test_ordinary_titles_stay(name):
    assert clean_name(name) == name


def test_no_secret_reaches_the_file(cli):
    cases = [
        case(f"t{index}", "x", message=text.replace("\x1b", ""))
        for index, text in enumerate(LEAKS)
        if "\x1b" not in text
    ]
    cases += [case(f"login[https://u:{SECRET}{n}@host]") for n in (1, 2)]
    cli.add(junit("report.xml", *cases), "--url", f"https://ci:{SECRET}@ci.example/1")
    assert SECRET.encode() not in Path("flaketui.db").read_bytes()
    assert len(cli.rows("tests")) == len(cases)


@given(st.text(st.sampled_from("\x1b[]0;1m\x07\x9b\r\n\x00\u202e\ud800ab"), max_size=30))
def test_nothing_is_left_for_a_terminal_to_act_on(text):
    assert clean_message(text).replace("\n", "").isprintable()
    assert clean_name(text).isprintable()


def test_a_huge_message_keeps_both_ends():
    cleaned = clean_message("first\n" + "middle\n" * 200_000 + "last")
    assert len(cleaned) <= MAX_MESSAGE
    assert cleaned.startswith("first")
    assert cleaned.endswith("last")
