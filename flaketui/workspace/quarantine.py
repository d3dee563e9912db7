"""The team's quarantine list: a TOML file to commit. Comments in it survive edits."""

import re
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from flaketui.errors import FlaketuiError
from flaketui.files import replace_file
from flaketui.identity.edits import classes_in
from flaketui.model import Test
from flaketui.text import TITLE_SEPARATOR, one_line
from flaketui.times import as_datetime, parse_time

FILE_NAME = "flaketui-quarantine.toml"
DEFAULT_DAYS = 30
_KEYS = {"id", "file", "title", "runner", "path", "group", "reason", "expires", "ticket"}
_HEADER = "# Tests in quarantine. Edit by hand, or with `flaketui quarantine add|remove`.\n"


@dataclass(frozen=True, slots=True)
class Quarantined:
    test: Test
    """For a group, a stand-in with an id and a name of its own."""
    reason: str
    expires: date | None
    ticket: str | None = None
    path: str | None = None
    """Its file, from the repository's root. None if the entry does not say."""
    group: tuple[str, ...] | None = None
    """The class, block or function whose tests it all covers. Empty for a whole file."""

    @property
    def name(self) -> str:
        test = self.test
        if self.path:
            return TITLE_SEPARATOR.join((self.path, *classes_in(test, self.path), test.title))
        return test.title if test.file == test.title else test.file + TITLE_SEPARATOR + test.title

    def expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today

    def is_replaced_by(self, other: "Quarantined") -> bool:
        """Packages may have tests of one name, and so of one id, in different files."""
        return self.test.test_id == other.test.test_id and self.path in (None, other.path)


def group_test(path: str, group: Sequence[str], runner: str | None) -> Test:
    return Test.named(path, TITLE_SEPARATOR.join((*group, "*")), runner)


def last_day(text: str, today: date) -> date | None:
    """Reads an expiry: 14d, 2w, a date or never. Raises ValueError."""
    if text.lower() == "never":
        return None
    if match := re.fullmatch(r"(\d{1,4})([dw])", text.lower()):
        return today + timedelta(days=int(match[1]) * (7 if match[2] == "w" else 1))
    try:
        return as_datetime(parse_time(text)).date()
    except ValueError as error:
        raise ValueError(f"{error}: write 14d, 2026-03-01 or never") from None


class QuarantineList:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    @cached_property
    def entries(self) -> list[Quarantined]:
        return self._read()

    def _read(self) -> list[Quarantined]:
        if not self.path.exists():
            return []
        return [self._entry(table) for table in self._tables(self._document())]

    def entries_in(self, text: str) -> list[Quarantined] | None:
        """Those of an earlier version of the file. None if that was not a valid list."""
        try:
            return list(map(self._entry, self._tables(tomllib.loads(text.removeprefix("\ufeff")))))
        except (tomllib.TOMLDecodeError, FlaketuiError):
            return None

    def add(self, entry: Quarantined, in_place_of: Quarantined | None = None) -> None:
        import tomlkit

        document = self._document()
        tables = self._tables(document)
        test = entry.test if entry.group is None else None
        # Without the "./", a path is only a hint, and may start from any package's folder.
        hint = entry.test.path if entry.test.runner == "pytest" else None
        fields = {
            "id": test and test.test_id, "file": test and test.file, "title": test and test.title,
            "runner": entry.test.runner, "path": f"./{entry.path}" if entry.path else hint,
            "group": None if entry.group is None else list(entry.group),
            "reason": entry.reason, "expires": entry.expires, "ticket": entry.ticket,
        }  # fmt: skip
        listed = ((self._entry(each), each) for each in tables)
        table = next(
            (each for old, each in listed if old == in_place_of or old.is_replaced_by(entry)), None
        )
        if table is None:
            inline = isinstance(tables, tomlkit.items.Array)  # as in `test = [{…}]`
            tables.append(tomlkit.inline_table() if inline else tomlkit.table())
            table = tables[-1]
            document["test"] = tables
        for name, value in fields.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        self._save(document)

    def remove(self, entries: Collection[Quarantined]) -> None:
        document = self._document()
        tables = self._tables(document)
        for index in reversed(range(len(tables))):
            if self._entry(tables[index]) in entries:
                del tables[index]
        if not tables:
            document.pop("test", None)
        self._save(document)

    def content(self) -> bytes | None:
        """The file as it is now, or None if there is none."""
        try:
            return self.path.read_bytes() if self.path.exists() else None
        except OSError as error:
            raise FlaketuiError(f"{self.path}: {error.strerror}: get read access to it") from None

    def write(self, content: bytes | None) -> None:
        """Replaces the whole file. None removes it."""
        try:
            if content is None:
                self.path.unlink(missing_ok=True)
            else:
                replace_file(self.path, [content])
        except OSError as error:
            raise FlaketuiError(f"{self.path}: {error.strerror}: get write access to it") from None
        self.entries = self._read()

    def _document(self) -> Any:
        import tomlkit

        try:
            return tomlkit.parse(
                self.path.read_text("utf-8-sig") if self.path.exists() else _HEADER
            )
        except (OSError, ValueError, tomlkit.exceptions.TOMLKitError) as error:
            raise self._error(f"cannot be read as UTF-8 TOML ({error})") from None

    def _tables(self, document: Any) -> Any:
        import tomlkit

        tables = document.get("test") or tomlkit.aot()
        if set(document) - {"test"} or not isinstance(tables, list):
            raise self._error("should hold only [[test]] tables")
        return tables

    def _entry(self, table: Any) -> Quarantined:
        try:
            if unknown := set(table) - _KEYS:
                raise ValueError(f"has the unknown key {min(unknown)!r}")
            text = {name: one_line(str(value)) for name, value in table.items()}
            runner, hint = text.get("runner"), text.get("path", "").replace("\\", "/")
            path, group = hint[2:] if hint.startswith("./") else None, None
            if "group" in table:
                if not isinstance(table["group"], list):
                    raise ValueError('group should be a list, as in group = ["TestCart"]')
                path, group = path or text["path"], tuple(one_line(str(e)) for e in table["group"])
                test = group_test(path, group, runner)
            else:
                test = Test.named(text["file"], text["title"], runner, path or hint or None)
                test = test._replace(test_id=text.get("id", "").lower() or test.test_id)
            expires = (
                as_datetime(parse_time(text["expires"])).date() if text.get("expires") else None
            )
        except KeyError as error:
            raise self._error(f"has an entry with no {error}") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise self._error(f"has a bad entry: {error}") from None
        reason, ticket = text.get("reason", ""), text.get("ticket") or None
        return Quarantined(test, reason, expires, ticket, path, group)

    def _save(self, document: Any) -> None:
        tomllib.loads(document.as_string())  # never replace the list with what cannot be read
        self.write(document.as_string().encode())

    def _error(self, fault: str) -> FlaketuiError:
        return FlaketuiError(f"{self.path} {fault}: correct it by hand")
