"""The plugin that pytest loads. pytest rewrites the asserts of a plugin, which is slow, so the
rest is in other modules."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .plan import PLAN, write
from .trials import Trials

os.environ["PYTEST_PLUGINS"] = ",".join(
    each for each in os.environ.get("PYTEST_PLUGINS", "").split(",") if each not in ("", __name__)
)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    early_config.known_args_namespace.cov_source = []  # pytest-cov would write to the project.
    if PLAN.get("behindTox"):
        words = [sys.executable, *sys.argv]
        if Path(sys.argv[0]).name == "__main__.py":
            words[1:2] = ["-m", "pytest"]
        write(tox={"words": words, "folder": str(Path.cwd()), "variables": dict(os.environ)})
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    option = config.option
    write(
        paths=getattr(option, "file_or_dir", []),
        workers=bool(getattr(option, "numprocesses", None)),
        xdist=hasattr(option, "numprocesses"),
        retries=bool(getattr(option, "reruns", None)),
        coverage=bool(getattr(option, "cov_source", None)),
        shuffled=bool(getattr(option, "random_order_enabled", False)),
        randomly=hasattr(option, "randomly_seed"),
    )
    off: dict[str, Any] = {
        "numprocesses": 0, "dist": "no", "tx": [], "xmlpath": None, "htmlpath": None,
        "report_log": None, "json_report": False, "allure_report_dir": None, "reruns": 0,
        "cov_source": [], "maxfail": 0, "usepdb": False, "lf": False, "stepwise": False,
        "randomly_reorganize": False, "random_order_enabled": False,
    }  # fmt: skip
    vars(option).update({name: value for name, value in off.items() if hasattr(option, name)})
    own = Path(PLAN["log"]).with_name(PLAN.get("worker") or "pytest")
    option.basetemp, config._inicache["cache_dir"] = str(own), f"{own}-cache"
    if PLAN.get("files"):
        config.args, option.pyargs = PLAN["files"], False
    config.pluginmanager.register(trials := Trials(config), "flaketui-trials")
    outcome = yield
    if trials.hung:  # Python would wait at exit for the threads that are stuck.
        sys.stdout.flush()
        os._exit(int(outcome.get_result()))
