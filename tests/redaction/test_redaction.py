from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.redaction import MAX_MESSAGE, clean_message, clean_name
from tests.reports import case, junit

SECRET = "Zq7xK2mP9vLw4Rt8"
LEAKS = [
    f"GET /sso?next=%2Fhome%3Faccess_token%3D{SECRET}%26tab%3D1",
    f"body=%7B%22password%22%3A%22{SECRET}%22%7D",
    f"<pre>{{&quot;password&quot;: &quot;{SECRET}&quot;}}</pre>",
    f"<td>{{&#x27;api_key&#x27;: &#x27;{SECRET}&#x27;}}</td>",
    f'Content-Disposition: form-data; name="password"\r\n\r\n{SECRET}\r\n--end',
    f"b'form-data; name=\"password\"\\r\\n\\r\\n{SECRET}\\r\\n--end'",
    f'Expected password to be "{SECRET}"',
    f"Sec-WebSocket-Protocol: bearer, {SECRET}",
    f"echo {SECRET} | docker login --password-stdin",
    f"smbclient //files/share -U ada%{SECRET}",
    f"htpasswd -nbB ada {SECRET} failed",
    f"htpasswd -b users ada {SECRET}",
    f"ConvertTo-SecureString '{SECRET}' -AsPlainText",
    f"directory.simple_bind_s('cn=admin', '{SECRET}')",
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
    f"  - → GET http://h/x\n    - accept: */*\n    - Tenant: {SECRET}\n  - ← 500 Oops",
    f"  - ← 500 Oops\n  -   date: today\n  -   tenant: {SECRET}",
    f"E     - → GET http://h/x\nE       - tenant: {SECRET}",
    f"> GET /x HTTP/1.1\n> Host: h\n> Tenant: {SECRET}",
    f"> 4 | await request.get(url, {{headers: {{Tenant: '{SECRET}'}}}});",
    f"  4 |   headers: {{\n  5 |     'Tenant': 'v1 ' + '{SECRET}',\n\n",
    f"  4 |     'X-Tenant-Sig': '{SECRET}',",
    f"  5 |   await page.locator('#p').fill('{SECRET}');",
    f"  5 |   await page.fill('#p', `{SECRET}`, {{ force: true }});",
    f'  5 |   await page.type(field, "{SECRET}");',
    f"  5 |   await box.pressSequentially('{SECRET}', {{ delay: 5 }});",
    f"  5 |   await box.fill(process.env.P ?? '{SECRET}');",
    f"> 5 |   await box.fill(\n    |             ^\n  6 |     '{SECRET}',\n  7 |   );",
    f">       box.press_sequentially('{SECRET}', delay=5)",
    f"  5 |   await expect(box).toHaveValue('{SECRET}');",
    f'expect(locator).toHaveValue(expected)\nExpected: "{SECRET}"\n- resolved to <input type="password"/>',
    f"GET /cb?code={SECRET[:6]}&x=1",
    f"GET /next?u=&amp;_csrf={SECRET[:6]}",
    f"GET /open?t={SECRET}",
    f"GET http://h/reset-password/{SECRET} failed",
    f"GET http://h/accounts/reset/MQ/{SECRET}/",
    f"jdbc:oracle:thin:scott/{SECRET}@db:1521:orcl",
    f"dial root:{SECRET}@tcp(db:3306)/shop",
    f"SECRET_KEY_BASE={SECRET}",
    f"{{'DEPLOY_KEY': '{SECRET}', 'HOME': '/home/ci'}}",
    f"STRIPE_KEY={SECRET}",
    f"PGPASSWORD={SECRET} psql",
    f'{{"password_confirmation"=>"{SECRET}"}}',
    f"auth: {{ user: 'a', pass: '{SECRET}' }}",
    f"password: str = '{SECRET}'",
    f"Settings(api_key=SecretStr('{SECRET}'))",
    f"<QueryDict: {{'password': ['{SECRET}']}}>",
    f"Login[user=ada, password={SECRET}]",
    f"Server=db;User Id=sa;Pwd={SECRET};Encrypt=true",
    f'{{User:"a", Password:"{SECRET}"}}',
    f'<property name="db.password" value="{SECRET}"/>',
    f"stripe.api.key={SECRET}",
    f"os.environ['API_TOKEN'] = '{SECRET}'",
    f"localStorage.setItem('token', '{SECRET}')",
    f'user.setPassword("{SECRET}")',
    f"Command: [abc, sendKeysToElement {{id=f.1, value=[{SECRET}]}}]",
    f'locator resolved to <input value="{SECRET}" type="password"/>',
    f"Command '['deploy', '--password', '{SECRET}']' returned 1.",
    f"Command '['curl', '-u', 'ada:{SECRET}']' returned 1.",
    f"mysql -u root -p{SECRET} shop",
    f"docker login -u ci -p {SECRET} registry",
    f"redis-cli -h cache -a {SECRET} ping",
    f"ResponseError: AUTH default {SECRET} was refused",
    f"command: ['AUTH', '{SECRET}']",
    f"requests.get(url, auth=('ada', '{SECRET}'))",
    f"CREATE USER ada IDENTIFIED BY '{SECRET}'",
    f"Incorrect API key provided: sk-proj-{SECRET}{SECRET}",
    f"the token {SECRET} has expired",
    f"assert '{SECRET}' == 'other'\n +  where '{SECRET}' = Settings(debug=False).password",
    f">       assert os.environ[\"API_TOKEN\"] == expected\nE       assert '{SECRET}' == 'x'",
    f'Received: "{SECRET}"\n\n> 5 |   expect(process.env.API_TOKEN).toBe(wanted);',
    f"api token ==> expected: <a> but was: <{SECRET}>",
    f'+   "name": "sid",\n+   "path": "/",\n+   "value": "{SECRET}",',
    f"FAILED test_a.py::test_login[admin-{SECRET}]",
    f"- name: DB_PASSWORD\n  value: {SECRET}",
    f"keytool -list -storepass {SECRET}",
    f'<wsse:Password Type="PasswordText">{SECRET}</wsse:Password>',
    f'- textbox "Password" [ref=e5]: {SECRET}',
    f"jwt.decode(token, '{SECRET}', algorithms=['HS256'])",
    f'Expected path: "accessToken"\nReceived value: "{SECRET}"',
    f"https://hooks.slack.com/services/T01/B01/{SECRET}",
]


@pytest.mark.parametrize("text", LEAKS)
def test_secrets_go(text):
    cleaned = clean_message(f"before\n{text}\nafter")
    assert SECRET[:6] not in cleaned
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
        "failed to set cookie: connection refused",
        "authorization: access denied for this role",
        "Invalid password: must contain a digit",
        "password: required",
        'secret "db-creds" not found',
        "System.Int32, PublicKeyToken=b03f5f7f11d50a3a",
        "assert {'password': ['Required.']} == {'password': ['Too short']}",
        "{'token': 'This field may not be blank.'}",
        "assert ['password', 'email'] == ['email']",
        "def login(user: str, password: str, token: str | None = None):",
        "login(user, password=password, token=self.token, secret=get_secret())",
        "fetch(url, { credentials: 'include' })",
        "{'PWD': '/home/ci', 'TOKEN_URL': 'https://h/token', 'cache_key': 'user:12'}",
        "password=${DB_PASSWORD} token=*** secret=$SECRET",
        "Unexpected token 'export'",
        "# pass: 12, passed=3, max_tokens=4096",
        "the token expired 3600s ago, at 2026-03-01T09:00:00Z",
        "KeyError: 'password'",
        "getByRole('textbox', { name: 'Password' })",
        "Bearer token is missing",
        "installing sk-learn-compatible-estimators and npm_config_registry",
        "FAILED test_a.py::test_login[chromium-OAuth2Client]",
        "at Object.login (/app/tests/auth.spec.ts:12:3)",
        "GET http://localhost:3000/@vite/client",
        "expected 401 at http://localhost:3000/login?next=/a",
        "at file:///app/node_modules/@scope/pkg/index.js:1:2",
        "log:\n  - → GET http://h/x\n  - ← 500 Oops\n  - waiting for locator('a: b')",
        "→ expected 1 to be 2\n  - Expected: 2",
        "GET /error?code=404&state=open&country_code=USA1&next=%2Forders%2F1a2b3c4d5e6f",
        "at /app/tests/auth/OAuth2LoginV2Flow3Test.spec.ts:3:1",
        "test-results/auth/signs-in-with-2fa-chromium-retry1/trace.zip",
        "https://ci.example/auth-service/commit/9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c",
        "https://ci.example/results?buildId=7&j=9f8a7b6c-5d4e-3f2a-1b0c-9d8e7f6a5b4c",
        "> 5 | await page.fill('#name', name); await box.fill(''); await page.click('#go');",
        "expect(locator).toHaveValue(expected)\nLocator: locator('#city')\nExpected: \"Oslo\"",
        "expect(locator).toHaveText(expected)\nLocator: locator('#password-hint')\nExpected: \"Weak\"",
    ],
)
def test_ordinary_errors_stay(text):
    assert clean_message(text) == text


@pytest.mark.parametrize(
    "name",
    [
        "Cookie: banner hides",
        "test_auth[token=None]",
        "password: too short",
        "Basic userLogin works",
        "test_login[password=short]",
    ],
)
def test_ordinary_titles_stay(name):
    assert clean_name(name) == name


def test_only_the_value_goes_from_escaped_text():
    text = "/sso?next=%2Fhome%3Ftoken%3D{}%26tab%3D1 says &quot;no&quot;"
    assert clean_message(text.format(SECRET)) == text.format("[redacted]")


def test_advice_about_a_flag_stays():
    assert clean_message("use --token to authenticate") == "use --token to authenticate"
    assert clean_message("535 AUTH CRAM-MD5 is off") == "535 AUTH CRAM-MD5 is off"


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


@pytest.mark.parametrize("text", LEAKS)
def test_cleaning_again_changes_nothing(text):
    assert clean_message(clean_message(text)) == clean_message(text)


def test_a_huge_message_keeps_both_ends():
    cleaned = clean_message("first\n" + "middle\n" * 200_000 + "last")
    assert len(cleaned) <= MAX_MESSAGE
    assert cleaned.startswith("first")
    assert cleaned.endswith("last")
