"""A report of one flake, with the real traces of the sample's race."""

import json
import shutil
from pathlib import Path

from tests.reports import ROOT, playwright, write

FAILED, PASSED = (ROOT / "sample_db" / "race" / f"{each}.zip" for each in ("failed", "passed"))
PASSWORD = "made-up-Lk40"
CONTEXT = f"""# Instructions

- Explain why.

# Page snapshot

- textbox "Password": {PASSWORD}
- status: [b]Your session has expired

  6 |   await page.getByLabel('Password').fill('{PASSWORD}');
"""


def traced_report(folder="run", traced=("failed", "passed"), marks="x.", **options):
    path = playwright(Path(folder, "report.json"), {"user login": marks}, **options)
    report = json.loads(Path(path).read_text())
    for number, attempt in enumerate(report["suites"][0]["specs"][0]["tests"][0]["results"]):
        files = {}
        if attempt["status"] == "failed":
            files["error-context"] = write(Path(folder, str(number), "error-context.md"), CONTEXT)
        if attempt["status"] in traced:
            Path(folder, str(number)).mkdir(exist_ok=True)
            trace = FAILED if attempt["status"] == "failed" else PASSED
            files["trace"] = shutil.copy(trace, Path(folder, str(number), "trace.zip"))
        attempt["attachments"] = [{"name": name, "path": f"/ci/{at}"} for name, at in files.items()]
    write(path, json.dumps(report))
    return Path(folder)
