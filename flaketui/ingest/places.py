"""What the folder of a report says about the run that it belongs to."""

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path, PurePath

from flaketui.ingest.decide.overlap import RERUN_WORDS

# Only what is plainly a run's number: py311 and node18 name jobs, and so may results-2.
_RUN_NUMBER = re.compile(
    rf"(?<![a-z])(?:(?:{RERUN_WORDS})(?:[-_ ]?\d+)?"
    r"|(?:run|r|attempt|try|build|night|pipeline)[-_ ]?\d+)(?![a-z])"
    r"|^test_attempts$|^\d+$|\d{4}-?\d\d-?\d\d[t\d_:.-]*z?|(?<![a-z\d])(?=[a-f]*\d)[\da-f]{7,}(?![a-z\d])"
)


def place_of(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]


def origin_in(root: Path, folder: Path) -> str:
    """From the repository's root, which is the same on every machine."""
    return origin_of(folder.relative_to(root) if folder.is_relative_to(root) else folder)


@lru_cache(maxsize=1024)
def origin_of(folder: PurePath) -> str:
    """Equal for `api/run-1` and `api/run-2`, and not for `api` and `web`."""
    parts = (_RUN_NUMBER.sub("", part.lower()).replace(".zip", "") for part in folder.parts)
    return place_of(Path(*(word for part in parts for word in re.findall(r"[^\W_]+", part))))
