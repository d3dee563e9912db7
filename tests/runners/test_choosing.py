"""Which runner a hunt uses for a test that has no history."""

import json
from pathlib import Path

import pytest

from flaketui.hunt.target import runner_for
from tests.reports import write

PACKAGE = {"scripts": {"test": "npm run unit", "unit": "vitest"}, "devDependencies": {"jest": "30"}}


@pytest.mark.parametrize(
    ("text", "command", "other_file", "runner"),
    [
        ("adds up", "", "README", "jest"),
        ("adds up", "npm test", "README", "vitest"),
        ("test_total", "", "pyproject.toml", "pytest"),
        ("adds up", "", "pyproject.toml", "jest"),
        ("cart.spec.ts › adds", "", "playwright.config.ts", "playwright"),
        ("cart.test.ts › adds", "", "playwright.config.ts", "jest"),
        ("unit.spec.ts › adds", "", "playwright.config.ts", "jest"),
    ],
)
def test_the_command_the_project_and_the_name_decide(text, command, other_file, runner):
    write("package.json", json.dumps(PACKAGE))
    write("unit.spec.ts", "import { test } from '@jest/globals';")
    write(other_file, "")
    assert runner_for(text, None, command.split(), Path.cwd()) == runner
