"""The target framework of a .NET report."""

import re
from functools import lru_cache

from flaketui.model import Pairs

_FRAMEWORK = re.compile(r"[/\\](net(?:coreapp|standard)?\d[\d.]*(?:-[a-z][a-z\d.]*)?)(?=[/\\])")
# As a project file spells it, or as the loggers' {framework} does: NETCoreApp80, NETFramework48.
_IN_A_FILE_NAME = re.compile(
    r"(?<![a-z\d])(net(?:coreapp|standard|framework)?\d+(?:\.\d)?(?:-windows)?)(?![a-z\d])"
)


@lru_cache(maxsize=256)
def framework_of(assembly: str) -> Pairs:
    """A project with several targets runs each test in each: bin/Debug/net8.0/Shop.Tests.dll."""
    found = _FRAMEWORK.findall(assembly.lower())
    return (("framework", found[-1]),) if found else ()


def framework_in_name(report_file: str) -> Pairs:
    """A JUnit report has it nowhere but in its name: Shop.Tests.net48.xml."""
    found = _IN_A_FILE_NAME.search(report_file.lower())
    return (("framework", found[1]),) if found and re.search(r"\d\.?\d", found[1]) else ()
