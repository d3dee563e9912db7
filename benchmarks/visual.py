"""`visual compare` beside pixelmatch on 1080p screenshots: from two files to a diff image."""

import json
import shutil
import subprocess
import tempfile
import time
import timeit
from pathlib import Path
from typing import NamedTuple

from flaketui.visual.baseline import Pair
from flaketui.visual.comparing import ImageComparer

HERE = Path(__file__).parent


class Row(NamedTuple):
    name: str
    ours: int
    theirs: int
    our_seconds: float
    their_seconds: float


def measure(folder: Path) -> list[Row]:
    modules = HERE.parent / "tests" / "real" / "node_modules"
    command = ["node", HERE / "screenshots.mjs", folder, modules, shutil.which("chromium") or ""]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [_row(folder, *json.loads(line)) for line in lines.splitlines()]


def _row(folder: Path, name: str, theirs: int, their_seconds: float) -> Row:
    pair = Pair(name, folder / "baseline.png", folder / f"{name}.png")
    comparison = ImageComparer("", 0, tolerance=0.1, allowed_share=0)
    seconds = min(
        timeit.repeat(lambda: comparison.of(pair), timer=time.process_time, number=1, repeat=3)
    )
    return Row(name, comparison.of(pair)[0].changed_pixels or 0, theirs, seconds, their_seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{'pair':16}{'changed':>10}{'pixelmatch':>12}{'CPU ms':>8}{'pixelmatch':>12}")
        for row in measure(Path(scratch)):
            times = f"{row.our_seconds * 1000:8.0f}{row.their_seconds * 1000:12.0f}"
            print(f"{row.name:16}{row.ours:10,}{row.theirs:12,}{times}")
