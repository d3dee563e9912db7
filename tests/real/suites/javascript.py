from tests.real.suites import Suite

# OUTSIDE is replaced for each runner.
_TESTS = """
const { env } = process;
DESCRIBE('shop', () => {
  TEST('flaky', () => { if (env.FLAKE) throw new Error('slow'); });
  TEST('later', async () => {
    writeFileSync(env.MARKER, '');
    if (env.CRASH) process.kill(process.pid, 'SIGKILL');
    if (env.BUG) throw new Error('wrong');
    ALSO
  });
});
"""
_FS = "const { writeFileSync } = require('fs');"
_GONE = "if (process.env.OUTSIDE) throw new Error('the database is gone');"


def _tests(head, describe="describe", test="test", also=""):
    return head + _TESTS.replace("DESCRIBE", describe).replace("TEST", test).replace("ALSO", also)


_JEST = {
    "package.json": '{"jest": {"globalTeardown": "./down.js"}}',
    "down.js": f"module.exports = () => {{ {_GONE} }};",
    "shop.test.js": _tests(_FS),
}
_REJECTION = """if (env.OUTSIDE) Promise.reject(new Error('the database is gone'));
    await new Promise(done => setTimeout(done, 20));"""
_MOCHA = {
    "test/shop.js": _tests(_FS, test="it"),
    "test/down.cjs": f"exports.mochaHooks = {{ afterAll() {{ {_GONE} }} }};",
    ".mocharc.json": '{"require": "test/down.cjs"}',
}
_MISSING = "require('missing');"

SUITES = {
    "playwright": Suite(
        "npx playwright test",
        {
            "playwright.config.js": "module.exports = { workers: 1, globalTeardown: './down.js' };",
            "down.js": _JEST["down.js"],
            "shop.spec.js": _tests(f"const {{ test }} = require('@playwright/test'); {_FS}", "test.describe"),
        },
        {"more.spec.js": _MISSING},
        "npx playwright test --max-failures=1",
    ),
    "jest": Suite("npx jest", _JEST, {"more.test.js": _MISSING}, "npx jest --bail"),
    "vitest": Suite(
        "npx vitest run --globals",
        {"shop.test.js": _tests("import { writeFileSync } from 'fs';", also=_REJECTION)},
        {"more.test.js": "import 'missing';"},
        "npx vitest run --globals --bail=1",
    ),
    "mocha": Suite("npx mocha", _MOCHA, {"test/more.js": _MISSING}, "npx mocha --bail"),
}  # fmt: skip
