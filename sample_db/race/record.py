"""Records the sample's two traces again: `python -m sample_db.race.record`.

It needs Chromium, and the Playwright that `make test-real` installs.
"""

import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
MODULES = PROJECT / "tests" / "real" / "node_modules"
# The traces are to read as if the sample's own shop had made them.
REPLACED = {
    str(HERE): "/srv/shop/tests",
    str(MODULES.resolve()): "/srv/shop/node_modules",
    "127.0.0.1:47410": "localhost:3000",
}


def copy_events(trace: Path, copy: Path) -> None:
    with zipfile.ZipFile(trace) as old, zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as new:
        for name in sorted(
            each for each in old.namelist() if each.endswith((".trace", ".network"))
        ):
            text = old.read(name).decode()
            for real, invented in REPLACED.items():
                text = text.replace(real, invented)
            new.writestr(name, text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as output:
        subprocess.run(
            [MODULES / ".bin" / "playwright", "test", "--reporter=line", f"--output={output}"],
            cwd=HERE,
            env=os.environ
            | {"NODE_PATH": str(MODULES), "CHROMIUM": shutil.which("chromium") or ""},
            check=True,
        )
        copy_events(Path(output, "auth-user-login", "trace.zip"), HERE / "failed.zip")
        copy_events(Path(output, "auth-user-login-retry1", "trace.zip"), HERE / "passed.zip")
