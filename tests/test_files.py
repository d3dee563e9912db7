import os
from pathlib import Path

import pytest

from flaketui.files import replace_file
from tests.reports import history


def mode_of(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_export_keeps_the_files_mode(cli, mode):
    history({"pays": ".~"})
    Path("out.json").touch()
    Path("out.json").chmod(mode)
    cli("export", "-o", "out.json")
    assert (mode_of("out.json"), Path("out.json").read_text()[0]) == (mode, "{")


def test_a_new_file_gets_the_usual_mode_whatever_the_length_of_its_name():
    Path("usual").touch()
    replace_file(Path("n" * 255), [b"new"])
    assert mode_of("n" * 255) == mode_of("usual")


def test_a_link_keeps_pointing_at_the_file():
    Path("link").symlink_to("real")
    for content in (b"first", b"second"):
        replace_file(Path("link"), [content])
        assert (Path("link").is_symlink(), Path("real").read_bytes()) == (True, content)


def test_a_draft_is_private_and_a_failure_leaves_only_the_old_file():
    def pieces():
        yield b"half"
        assert [mode_of(each) for each in Path().glob(".*")] == [0o600]
        raise OSError("disk full")

    Path("kept").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        replace_file(Path("kept"), pieces())
    assert {each.name: each.read_text() for each in Path().iterdir()} == {"kept": "old"}


def test_a_pipe_is_written_in_place():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    replace_file(Path("pipe"), [b"through"])
    assert os.read(reader, 99) == b"through"
    os.close(reader)
