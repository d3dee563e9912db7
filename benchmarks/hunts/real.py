"""Real flakes in published packages: is the cause right, is the leak named, and does the patch work?

The flakes are from IDoFT (TestingResearchIllinois/idoft) and the projects' own trackers. The names
of the leaked state are model-labelled, from reading each project's code.
"""

import os
import re
import subprocess
import sys
import time
from collections import Counter
from typing import NamedTuple

from benchmarks.hunts.projects import downloaded

COMMAND_RUNS = 5
LIMIT_S = 120


class Flake(NamedTuple):
    requirement: str
    test: str
    causes: str
    """Each that is true of it."""
    state: str = ""
    """A pattern that the name of the leaked state matches, if there is any."""
    arguments: str = ""
    """For pytest. They leave out the tests that use the network."""
    packages: str = ""


KNOWN = [
    Flake("six==1.15.0", "test_six.py::test_lazy", "order repeat", r"html.parser", "test_six.py -k 'test_lazy or html'"),
    Flake("logzero==1.5.0", "tests/test_logzero.py::test_write_to_logfile_and_stderr", "order repeat", "handlers", "tests/test_logzero.py -k 'not syslog'"),
    Flake("cromulent==1.0.1", "tests/test_model.py::TestFactorySerialization::test_toJSON", "order", "context_uri", "tests/test_model.py::TestFactorySerialization tests/test_multiple_instantiation.py", "rdflib PyLD"),
    Flake("djangorestframework==3.15.2", "tests/test_relations.py::TestRelatedFieldHTMLCutoff::test_no_settings", "order", "api_settings", "tests/test_relations.py", "pytest-django django<5.1 pytz"),
    Flake("Faker==40.21.0", "tests/test_optional.py::TestOptionalClass::test_optional", "seed", "", "tests/test_optional.py", "."),
    Flake("janus==1.1.0", "tests/test_async.py::TestQueueBasic::test_order", "race", "", "tests/test_async.py -k TestQueueBasic", "pytest-asyncio==0.24.0 pytest-cov"),
    Flake("logzero==1.5.0", "tests/test_logzero.py::test_default_logger_stderr_output", "needs", "handlers|logzero.logger", "tests/test_logzero.py -k 'not syslog'"),
    Flake("RandomFileTree==1.2.0", "randomfiletree/test/test_core.py::TestTreeCreation::test_create_random_dirs", "seed"),
    Flake("mccabe==0.6.1", "test_mccabe.py::RegressionTests::test_max_complexity_is_always_an_int", "needs", "max_complexity"),
    Flake("pythondi==1.1.6", "tests/test_configure.py::test_configure", "order repeat", "Container|_bindings|_instance"),
    Flake("wellpathpy==0.1.0a2", "wellpathpy/test/test_location.py::test_zero", "order repeat", "northing|easting|well", "wellpathpy/test/test_location.py", "numpy<1.24 pandas<2 pint<0.22"),
    Flake("dotty_dict==1.2.1", "tests/test_dotty_cache.py::TestDottyCache::test_getitem_cache", "order repeat", "__getitem__"),
    Flake("ljson==0.5.4", "test/test_ljson_mem.py::test_unique_check", "order repeat", "data"),
]  # fmt: skip
# These were chosen once the hunt was finished.
UNSEEN = [
    Flake("zanna==0.3.1", "tests/test_decorators.py::TestDecorators::test_class_decorated", "order", "_methodcalls"),
    Flake("m3u-dump==1.0.1", "tests/test_m3u_dump.py::test_copy_music_dryrun", "order", "mp3|dump", packages="click"),
    Flake("pytidy==0.4.0", "tests/test_function.py::test_object_insertion", "order", "_reg|Registry"),
    Flake("alphanum_code==0.1.1", "tests/test_alphanum_code.py::test_next_code", "needs", "codes.sqlite|coder", packages="sqlalchemy<1.4"),
    Flake("pydash==4.8.0", "tests/test_utilities.py::test_unique_id[case0-1]", "order repeat", "ID_COUNTER", "tests/test_utilities.py", ". mock pytest-cov"),
]  # fmt: skip


def prepared(flake, scratch):
    """In an environment of its own, which the flakes of one package share."""
    project = downloaded(flake.requirement, scratch)
    programs = scratch / f"{flake.requirement.partition('=')[0]}-env" / "bin"
    if not programs.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", programs.parent], check=True)
        pip = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--quiet"]
        packages = ["pytest==8.3.5", *flake.packages.split()]
        subprocess.run([*pip, *packages], check=True, cwd=project.folder, capture_output=True)
    project.variables["PATH"] = f"{programs}{os.pathsep}{project.variables['PATH']}"
    for name in ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_ADDOPTS"):
        del project.variables[name]
    return project


def score(flakes, scratch, only):
    totals = Counter()
    for flake in (each for each in flakes if only in f"{each.requirement} {each.test}"):
        command = f"python -m pytest {flake.arguments}".strip()
        project, began = prepared(flake, scratch), time.monotonic()
        found = project.flaketui("hunt", flake.test, "--command", command)
        seconds = time.monotonic() - began
        right = found["cause"] in flake.causes.split()
        names = [each["name"] for each in found["state"]]
        named = bool(flake.state) and any(re.search(flake.state, each) for each in names)
        works = bool(found["patch"]) and _patch_works(flake, scratch, found, command)
        totals.update({"flakes": 1, "right cause": right, "in two minutes": seconds <= LIMIT_S})
        totals.update({"with state": bool(flake.state), "state named": named})
        totals.update({"of those, patched": named and works, "others patched": works and not named})
        totals.update({"bad patches": bool(found["patch"]) and not works})
        verdicts = (
            "cause ok" if right else "CAUSE WRONG",
            "no state" if not flake.state else "state ok" if named else "STATE MISSED",
            "patch works" if works else "PATCH BAD" if found["patch"] else "no patch",
        )
        print(f"{flake.requirement}, {seconds:.0f} s, {', '.join(verdicts)}: {found['summary']}", flush=True)  # fmt: skip
    return totals


def _patch_works(flake, scratch, found, command):
    """In new copies, and without `verify`: the failing command passes, and no test newly fails."""

    def copy(patched):
        project = prepared(flake, scratch)
        if patched:
            patch = found["patch"].encode()
            subprocess.run(["patch", "-sp1"], input=patch, cwd=project.folder, check=True)
        return project

    def failures(patched):
        output = copy(patched).run(f"{command} -rfE -p no:cacheprovider").stdout
        return set(re.findall(r"(?m)^(?:FAILED|ERROR) (\S+)", output))

    failed_before = copy(False).run(found["command"]).returncode == 1
    project = copy(True)
    passes = all(not project.run(found["command"]).returncode for _ in range(COMMAND_RUNS))
    return failed_before and passes and failures(True) <= failures(False)
