"""The manual, held to the real commands, keys and fields."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from flaketui.cli import main
from flaketui.present.registry import VIEWS
from flaketui.tui.bindings import documented_bindings
from tests.reports import ROOT, SAMPLE
from tests.transcripts import assert_shown, transcript

_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_MANUAL = "\n".join(page.read_text("utf-8") for page in _PAGES)
_EXAMPLES = "\n".join(
    each.read_text("utf-8") for each in ROOT.glob("examples/**/*") if each.is_file()
)


def _commands(group=main, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from _commands(command, (*path, name))


_COMMANDS = dict(_commands())


def _assert_real(line):
    words = shlex.split(line.partition(" -- ")[0], comments=True)[1:]
    path = next((tuple(words[:n]) for n in (2, 1) if tuple(words[:n]) in _COMMANDS), None)
    assert path or not words or not words[0].isalpha(), line
    command = _COMMANDS[("pull", "remote") if path == ("pull",) else path or ("explore",)]
    options = {name: each for each in command.params for name in each.opts}
    rest = words[len(path or ()) :]
    for word, value in zip(rest, [*rest[1:], None], strict=False):
        if re.match(r"--?[a-z]", word):
            assert word in options, line
            assert value in getattr(options[word].type, "choices", [value]), line
    if path == ("export",) and rest and rest[0].isalpha():
        assert rest[0] in VIEWS, line


def test_every_documented_command_line_is_real():
    lines = re.findall(r"(?m)(?:^|`|\| |run: |  - |lock )(flaketui [^`|>\n]*)", _MANUAL + _EXAMPLES)
    lines = [line for line in lines if not re.search(r"[a-z][.,] |[a-z]\.$", line)]  # prose
    assert len(lines) > 50
    for line in lines:
        _assert_real(line)


@pytest.mark.parametrize("path", _COMMANDS, ids=" ".join)
def test_every_command_is_documented_and_its_help_has_an_example(cli, path):
    assert path == ("explore",) or f"flaketui {' '.join(path)}" in _MANUAL
    examples = re.findall(
        r"(?m)^    (?:.*\| )?(flaketui[^|>\n]*)",
        cli(*path, "--help").stdout.partition("Example:")[2],
    )
    assert examples
    for line in examples:
        _assert_real(line)


@pytest.mark.parametrize(
    ("command", "shown"),
    [each for each in transcript(_MANUAL) if each[0].endswith("--db sample_db/shop/flaketui.db")],
)
def test_examples_on_the_sample_show_its_real_output(cli, command, shown):
    assert_shown(shown, cli(*shlex.split(command)[1:-1], SAMPLE).stdout)


def test_the_table_of_keys_is_the_real_one():
    table = _MANUAL.partition("| Key | Action |\n| --- | --- |\n")[2].partition("\n\n")[0]
    assert table.splitlines() == [
        f"| `{key.key_display}` | {key.tooltip} |" for key in documented_bindings()
    ]


def test_the_table_of_fields_is_the_real_one():
    for name, view in VIEWS.items():
        assert f"| `{name}` | {', '.join(f'`{field}`' for field in view.data.fields)} |" in _MANUAL


@pytest.mark.parametrize("page", _PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings),
        ]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tri", "triage"),
        ("export he", "heatmap"),
        ("export --format ht", "html"),
        ("visual ap", "approve"),
        ("--theme li", "light"),
    ],
)
def test_bash_completes(typed, offered):
    script = f"""
        eval "$(_FLAKETUI_COMPLETE=bash_source flaketui)"
        COMP_WORDS=(flaketui {typed}); COMP_CWORD={len(typed.split())}
        _flaketui_completion flaketui; echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    done = subprocess.run(
        ["bash", "-c", script], env={"PATH": path}, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == [offered]
