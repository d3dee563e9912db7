"""flaketui.toml: the project's committed settings.

Anyone who can open a pull request can edit it, so it never names a place that data is sent to.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from flaketui.errors import FlaketuiError
from flaketui.files import replace_file
from flaketui.model import branch_name
from flaketui.programs import split_command

FILE_NAME = "flaketui.toml"
KEEPABLE = ("output", "screenshots", "traces")
_KEYS = ("trunk", "command", "keep", "rename")


class Rename(NamedTuple):
    old: str
    new: str
    """Test ids."""
    same: bool = True
    """False says that two tests which look like a rename are not one."""


@dataclass(frozen=True)
class Settings:
    trunk: str | None = None
    command: tuple[str, ...] = ()
    keep: frozenset[str] = frozenset()
    renames: tuple[Rename, ...] = ()

    @classmethod
    def read(cls, root: Path) -> Self:
        path = root / FILE_NAME
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
            if unknown := set(document) - set(_KEYS):
                raise ValueError(
                    f"{min(unknown)!r} is not a setting; the settings are {', '.join(_KEYS)}"
                )
            return cls(
                _trunk(document.get("trunk", "")),
                _command(document.get("command", "")),
                _keep(document.get("keep", [])),
                _renames(document.get("rename", [])),
            )
        except FileNotFoundError:
            return cls()
        except UnicodeError:
            raise FlaketuiError(f"{path} is not UTF-8: save it as UTF-8") from None
        except (OSError, ValueError, RecursionError) as error:
            raise FlaketuiError(f"{path}: {error}: correct the file") from None


def add_rename(root: Path, rename: Rename, old_name: str, new_name: str) -> None:
    """Adds the rename to flaketui.toml, replacing any entry for the same two tests. Comments are
    kept."""
    import tomlkit

    Settings.read(root)  # a file that cannot be read is refused, not written over
    path = root / FILE_NAME
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    tables: Any = document.setdefault("rename", tomlkit.aot())
    for index, earlier in reversed(list(enumerate(_renames(tables.unwrap())))):
        if {earlier.old, earlier.new} == {rename.old, rename.new}:
            del tables[index]
    inline = isinstance(tables, tomlkit.items.Array)  # as in `rename = [{…}]`
    table = tomlkit.inline_table() if inline else tomlkit.table()
    for key, test_id, name in (("old", rename.old, old_name), ("new", rename.new, new_name)):
        table[key] = tomlkit.item(test_id) if inline else tomlkit.item(test_id).comment(name)
    if not rename.same:
        table["same"] = False
    tables.append(table)
    try:
        replace_file(path, [document.as_string().encode()])
    except OSError as error:
        raise FlaketuiError(f"{path}: {error.strerror}: get write access to it") from None


def _trunk(value: object) -> str | None:
    if not isinstance(value, str):
        raise ValueError('trunk should be a branch\'s name, as in trunk = "main"')
    return branch_name(value)


def _command(value: object) -> tuple[str, ...]:
    words = split_command(value) if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise ValueError('command should be text, as in command = "pytest -n 4"')
    return tuple(words)


def _keep(value: object) -> frozenset[str]:
    kinds = {str(each).strip().lower() for each in (value if isinstance(value, list) else [value])}
    if unknown := kinds - set(KEEPABLE):
        raise ValueError(f"keep takes a list of {', '.join(KEEPABLE)}, and not {min(unknown)!r}")
    return frozenset(kinds)


def _renames(tables: Any) -> tuple[Rename, ...]:
    wanted = {"old": str, "new": str, "same": bool}
    if not isinstance(tables, list) or not all(
        isinstance(table, dict)
        and {"old", "new"} <= table.keys()
        and all(type(value) is wanted.get(key) for key, value in table.items())
        for table in tables
    ):
        raise ValueError("each [[rename]] should have an old and a new test id, both in quotes")
    return tuple(
        Rename(each["old"].strip().lower(), each["new"].strip().lower(), each.get("same", True))
        for each in tables
    )
