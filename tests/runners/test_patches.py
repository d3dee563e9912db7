"""The edits that are written for a leak, in files as people really save them."""

import ast
from pathlib import Path

import pytest

from flaketui.hunt.patching import _diff
from flaketui.model import Test
from flaketui.runners.pytest.patches import Patches
from flaketui.runners.trials import Case, Defect, Leak, Undo
from tests.hunting import shell

UNDO = Undo(
    "$owner.mode", ("$owner.mode = $saved",), ('setattr, $owner, "mode", $owner.mode',), (), None,
    "shop.config", "shop/config.py", ".settings",
)  # fmt: skip
SOURCE = """\
'''Café.'''
from __future__ import annotations
from shop.config import settings as s

class TestA:
    def test_a(self):
        '''Docstring.'''
        é = 1; s.mode = (
            é)
"""


def patches(content, line=8, name="test_a.py::TestA::test_a", unittest=False, undo=UNDO):
    Path("test_a.py").write_bytes(content)
    case = Case(Test.named("test_a", "test_a", "pytest"), name, "test_a.py")
    leak = Leak(
        "shop.config.settings.mode", "test_a.py", line, stack=(f"test_a.py:{line}",), undo=undo
    )
    return list(
        Patches(Defect("leak", {case: [leak]}), case, [name] * unittest, Path()).candidates()
    )


@pytest.mark.parametrize(
    "content",
    [
        SOURCE.encode(),
        SOURCE.encode("utf-8-sig"),
        SOURCE.replace("\n", "\r\n").encode(),
        SOURCE.replace("    ", "\t").encode(),
        SOURCE.rstrip().encode(),
    ],
    ids=["plain", "BOM", "CRLF", "tabs", "no last line end"],
)
@pytest.mark.parametrize("unittest", [False, True])
def test_every_candidate_parses_and_its_diff_gives_just_that(content, unittest):
    candidates = patches(content, unittest=unittest)
    assert len(candidates) == 5
    for files in candidates:
        Path("test_a.py").write_bytes(content)
        assert ast.get_docstring(ast.parse(files["test_a.py"])) == "Café."
        compile(files["test_a.py"], "test_a.py", "exec")
        Path("fix.patch").write_bytes(_diff(Path(), files).encode())
        assert shell("patch --binary -p1 < fix.patch").returncode == 0
        assert Path("test_a.py").read_bytes() == files["test_a.py"]


def test_the_files_own_name_for_the_object_is_used():
    first = patches(SOURCE.encode(), unittest=True)[0]["test_a.py"].decode()
    assert """Docstring.'''\n        self.addCleanup(setattr, s, "mode", s.mode)\n""" in first


def test_an_import_that_is_added_hides_no_name():
    content = b"from other import config\ndef test_a(): config.load()\n"
    first = patches(content, 2, "test_a.py::test_a")[0]["test_a.py"].decode()
    assert "from shop import config as config_module\n" in first
    assert "    config_module.settings.mode = saved\n" in first


def test_a_file_that_does_not_parse_gets_no_patch():
    assert patches(b"def test_a(:\n") == []


def test_a_secret_beside_the_edit_stays_out_of_the_diff():
    token = "ghp_" + "a1B2" * 9
    content = f"import shop\nTOKEN = '{token}'\n\ndef test_a():\n    shop.x.mode = 1\n"
    patch = _diff(Path(), patches(content.encode(), 5, "test_a.py::test_a")[0])
    assert "monkeypatch.setattr" in patch
    assert token not in patch
