"""Ordinary CI set-ups, each a folder of reports with the imports to run and what to expect."""

import json
import shutil
from pathlib import Path

import pytest

from tests.reports import FIXTURES


@pytest.mark.parametrize(
    "folder", sorted((FIXTURES / "scenarios").iterdir()), ids=lambda each: each.name
)
def test_scenario(cli, monkeypatch, folder):
    scenario = json.loads((folder / "scenario.json").read_text("utf-8"))
    shutil.copytree(folder, ".", copy_function=shutil.copyfile, dirs_exist_ok=True)
    for name, value in scenario.get("env", {}).items():
        monkeypatch.setenv(name, value)
    for arguments in scenario["imports"]:
        cli.add(*arguments)

    tests, runs, results = (cli.rows(view) for view in ("tests", "runs", "results"))
    expected, shown = scenario["expect"], json.dumps(results, ensure_ascii=False)
    stored = Path("flaketui.db").read_bytes().decode("latin-1")
    found = {
        "tests": len(tests),
        "runs": len(runs),
        "results": len(results),
        "newest_run": {name: runs[0][name] for name in expected.get("newest_run", ())},
        "verdicts": {
            text: verdict
            for text, verdict in expected.get("verdicts", {}).items()
            if any(
                text in f"{row['file']} › {row['title']}" and row["verdict"] == verdict
                for row in tests
            )
        },
        "never": [
            each
            for each in expected.get("never", ())
            if all(row["verdict"] != each for row in tests)
        ],
        "proof": any(row["proven"] for row in tests),
        "absent": [each for each in expected.get("absent", ()) if each not in stored + shown],
        "present": [each for each in expected.get("present", ()) if each in shown],
    }
    assert {name: found[name] for name in expected} == expected
