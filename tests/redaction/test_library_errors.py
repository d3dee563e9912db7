"""Secrets as real libraries word them in errors, and ordinary errors of the same libraries."""

import pytest

from flaketui.redaction import clean_message, clean_name

S = "Zq7xK2mP9vLw4Rt8"
LONG = S + "hJ3nB6cD1fG5sA0yU"
_PYDANTIC = (
    "1 validation error for Settings\n{}\n  Not so [type={}, input_value={}, input_type=str]"
)
_SQL = "IntegrityError: no\n[SQL: {}]\n[parameters: {}]\n(Background on this error)"
LEAKS = [
    "Max retries exceeded with url: /services/T01ABCDEF/B01ABCDEF/" + S + " (Caused by X)",
    "POST /workflows/T01ABCDEF/A01ABCDEF/123456789012/" + S,
    "POST /triggers/E01ABCDEF/1234567890/" + S,
    "url: /api/webhooks/123456789012345678/" + LONG,
    "url: /api/v10/webhooks/123456789012345678/" + LONG + "?wait=true",
    "url: /webhookb2/a@b/IncomingWebhook/" + LONG + "/x",
    "url: /hooks/catch/1234567/" + S + "/",
    "url: /hooks/" + LONG,
    "url: /trigger/deploy/with/key/" + S,
    "url: /bot123456789:AA" + LONG + "/sendMessage",
    "url: /file/bot123456789%3AAA" + LONG + "/photo.jpg",
    "InvalidToken: The token `123456789:AA" + LONG + "` was rejected by the server.",
    _PYDANTIC.format("payment_api_key", "extra_forbidden", repr(S)),
    _PYDANTIC.format("stripe", "extra_forbidden", repr(S)),
    _PYDANTIC.format("db.password.str", "string_too_long", repr(S)).replace("\n", "\nE   "),
    _PYDANTIC.format("api_keys.0", "int_parsing", f"b'{S}'"),
    repr(_PYDANTIC.format("token", "int_parsing", repr(S)) + '"'),
    _PYDANTIC.format("port", "missing", f"{{'debug': 'true', 'payme...y': '{S}'}}"),
    _PYDANTIC.format("port", "missing", f"{{'stripe': '{S[:10]}..., 'debug': 'true'}}"),
    _PYDANTIC.format("database_url", "url_scheme", f"'postgres://app:{S[:9]}...aws.com/shop'"),
    f"[{{'type': 'too_long', 'loc': ('body', 'password'), 'msg': 'Too long', 'input': '{S}'}}]",
    f'{{"detail":[{{"loc":["body","api_key"],"msg":"No","input":"{S}"}}]}}',
    f"Field error in object 'user' on field 'password': rejected value [{S}]; codes [Size]",
    f'    Property: shop.api-key\n    Value: "{S}"',
    f"On instance['client_secret']:\n    '{S}'",
    f"DETAIL:  Key (token)=({S}) already exists.",
    f"DETAIL:  Failing row contains (7, ada, {S}, null).",
    f"(1062, \"Duplicate entry '{S}' for key 'users.api_key'\")",
    _SQL.format("INSERT INTO users (name, password) VALUES (?, ?)", ("ada", S)),
    _SQL.format("INSERT INTO t (a, pw_hash) VALUES (?, ?)", [("ada", "x"), ("bo", S)]),
    _SQL.format("SELECT 1 FROM t WHERE t.token = %(token_1)s", {"token_1": S}),
    _SQL.format("INSERT INTO settings (name, value) VALUES ($1, $2)", ("stripe", S)),
    _SQL.format("CALL set_password(?, ?)", ("ada", S + " and more")),
    f"[parameters: ('ada', '{S}')]",
    f"""executing 'UPDATE u SET password = ? WHERE id = ?' with params ["{S}", 7]""",
    f"ValueError: Invalid header value b'{S}\\n'",
    f"ValueError: Invalid header value b'Token {S}\\r\\n'",
    f"LocalProtocolError: Illegal header value b' {S}'",
    f"InvalidHeader: Invalid leading whitespace, or return character(s) in header value: '{S}\\n'",
    f"InvalidHeader: Header part (b'{S}') from {{}} must be of type str",
    f'TypeError: Headers.append: "{S}\n" is an invalid header value.',
    f"TypeError: {S}\n is not a legal HTTP header value",
    f'net/http: invalid header field value "{S}\\n" for key X-Shop',
    f"Unexpected char 0x0a at 16 in X-Shop value: {S}",
    f"postgresql://app:p@{S}@db:5432/shop",
    f"postgresql://app:***@{S}@db:5432/shop",
    f"postgresql://app:p@ss/{S}@db:5432/shop",
    f'could not translate host name "{S}@db" to address: Name or service not known',
    f"(2003, \"Can't connect to MySQL server on '{S}@db' ([Errno -2])\")",
    f"HTTPConnectionPool(host='{S}@db', port=80)",
    f"Error -2 connecting to {S}@cache:6379.",
    f"getaddrinfo ENOTFOUND {S}@db",
    f"dial tcp: lookup {S}@db: no such host",
    f"ValueError: invalid literal for int() with base 10: '{S}@db:5432'",
    f"ValueError: Port could not be cast to integer value as '{S}'",
]
ORDINARY = [
    "Cannot find ./hooks/useOAuth2Authentication or /hooks/OAuth2Provider3Context/index.ts",
    "url: /services/orders/12345/items",
    "at /app/src/hooks/useCheckoutV2Session3.ts:3:1",
    "at /app/tests/integration/test_oauth2_flow_v3/conftest.py",
    "GET /bot12345/status and /api/webhooks/12/deliveries",
    ".github/workflows/E2E/nightly.yml",
    _PYDANTIC.format("quantity", "int_parsing", "'twelve'"),
    _PYDANTIC.format("debug", "extra_forbidden", "'true'"),
    _PYDANTIC.format("tracking_code", "string_too_long", "'1Z999AA10123456784'"),
    _PYDANTIC.format("password", "missing", "{'name': 'ada'}"),
    _PYDANTIC.format("password", "string_type", "None"),
    "[{'loc': ('body', 'city'), 'msg': 'Too long', 'input': 'Oslo12'}]",
    "Key (email)=(ada@example.com) already exists.",
    "Duplicate entry 'SKU-1234' for key 'products.sku'",
    "Duplicate entry 'ada2026' for key 'users_name_key'",
    _SQL.format("INSERT INTO orders (sku, note) VALUES (?, ?)", ("SKU-1234", "two boxes")),
    _SQL.format("SELECT 1 FROM t WHERE ref = ?", ("9f8a7b6c-5d4e-3f2a-1b0c-9d8e7f6a5b4c",)),
    _SQL.format("SELECT u.password FROM u WHERE u.email = ?", ("ada1@example.com",)),
    "[parameters: (1, 'blue', '2026-03-01 09:00:00.000000')]",
    "missing parameters: ['city', 'zip']",
    "Invalid header value b'application/json\\n'",
    "Illegal header value b'Bearer '",
    'could not translate host name "db" to address',
    "Could not resolve hostname git@github.com",
    'Could not resolve "react@18.2.0"',
    "Failed to resolve 'lodash@latest'",
    "lookup ada@example.com failed, and so did lookup user42@example.com",
    "ValueError: invalid literal for int() with base 10: 'abc123'",
    "Port could not be cast to integer value as 'None'",
]


@pytest.mark.parametrize("text", LEAKS)
def test_the_secret_goes_and_cleaning_again_changes_nothing(text):
    cleaned = clean_message(f"before\n{text}\nafter")
    assert S[:6] not in cleaned
    assert S[-6:] not in cleaned
    assert cleaned.startswith("before\n")
    assert cleaned.endswith("\nafter")
    assert clean_message(cleaned) == cleaned


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_errors_stay(text):
    assert clean_message(text) == text


def test_only_the_secret_column_of_a_statement_goes():
    text = _SQL.format("INSERT INTO u (email, password, n) VALUES (?, ?, ?)", "('a@b.io', '{}', 3)")
    assert clean_message(text.format("sunflower")) == text.format("[redacted]")


def test_a_plain_word_goes_as_the_tail_of_a_password():
    text = 'could not translate host name "{}@db" to address'
    assert clean_message(text.format("ssword")) == text.format("[redacted]")


def test_a_webhook_goes_from_a_tests_name():
    name = "test_posts[/services/T01ABCDEF/B01ABCDEF/{}]"
    assert clean_name(name.format(S)) == name.format("[redacted]")
