"""What TRX and NUnit reports share."""

import re
from functools import lru_cache

from flaketui.model import Pairs

_FRAMEWORK = re.compile(r"[/\\](net(?:coreapp|standard)?\d[\d.]*(?:-[a-z][a-z\d.]*)?)(?=[/\\])")


@lru_cache(maxsize=256)
def framework_of(assembly: str) -> Pairs:
    """A project with several targets runs each test in each: bin/Debug/net8.0/Shop.Tests.dll."""
    found = _FRAMEWORK.findall(assembly.lower())
    return (("framework", found[-1]),) if found else ()
