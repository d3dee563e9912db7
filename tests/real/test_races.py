"""Races planted in an app, run in Chromium and diagnosed from their traces."""

import os
import shutil

from benchmarks.diagnoses import score
from tests.real.running import HERE, shell
from tests.reports import ROOT


def test_each_race_of_the_shop_is_named_and_no_bug_is(tmp_path, monkeypatch):
    results = shutil.ignore_patterns("test-results", "report.json")
    app = (
        shutil.copytree(ROOT / "benchmarks" / "races", tmp_path / "races", ignore=results) / "shop"
    )
    monkeypatch.setenv("NODE_PATH", str(HERE / "node_modules"))
    monkeypatch.setenv("CHROMIUM", shutil.which("chromium"))
    monkeypatch.setenv("PATH", str(HERE / "node_modules" / ".bin"), prepend=os.pathsep)
    shell("playwright test", code=1, cwd=app)
    for left_out in ((), ("*-retry*",)):
        found = score(app, left_out, verbose=True)
        assert (found["races"], found["named"]) == (6, 6)
        assert (found["others"], found["called_races"]) == (2, 0)
