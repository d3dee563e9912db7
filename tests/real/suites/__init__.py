"""One small project for each runner, for the table of cases in test_quarantine_table.py.

Each has two tests, which run in this order and do as the environment says:

- `flaky` fails if FLAKE is set.
- `later` creates the file that MARKER names. It then fails if BUG is set, and kills its own process
  if CRASH is set.

With OUTSIDE set, the runner meets the error "the database is gone" outside any test.
"""

import pkgutil
from dataclasses import dataclass
from importlib import import_module


@dataclass(frozen=True)
class Suite:
    command: str
    files: dict[str, str]
    unloadable: dict[str, str]
    """Files which add a test that does not load or compile."""
    stopping_command: str
    """Stops at the first failure."""
    flaky: str = "flaky"
    """As `quarantine add` takes it."""
    adapter: bool = True
    """If not, the listed test is left out."""
    names_crashed_test: bool = True


def all_suites():
    modules = (import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    return {name: suite for module in modules for name, suite in module.SUITES.items()}
