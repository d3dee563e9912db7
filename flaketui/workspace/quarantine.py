"""The team's quarantine list: a TOML file to commit. Comments in it survive edits."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from flaketui.errors import FlaketuiError
from flaketui.files import replace_file
from flaketui.model import Test
from flaketui.text import one_line
from flaketui.times import as_datetime, parse_time

FILE_NAME = "flaketui-quarantine.toml"
DEFAULT_DAYS = 30
_HEADER = "# Tests in quarantine. Edit by hand, or with `flaketui quarantine add|remove`.\n"


@dataclass(frozen=True, slots=True)
class Quarantined:
    test: Test
    reason: str
    expires: date | None
    ticket: str | None = None

    def expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today


class QuarantineList:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    @cached_property
    def entries(self) -> dict[str, Quarantined]:
        """By test id."""
        return self._read()

    def _read(self) -> dict[str, Quarantined]:
        if not self.path.exists():
            return {}
        entries = (self._entry(table) for table in self._tables(self._document()))
        return {entry.test.test_id: entry for entry in entries}

    def entries_in(self, text: str) -> dict[str, Quarantined] | None:
        """Those of an earlier version of the file. None if that was not a valid list."""
        try:
            tables = self._tables(tomllib.loads(text.removeprefix("\ufeff")))
            return {entry.test.test_id: entry for entry in map(self._entry, tables)}
        except (tomllib.TOMLDecodeError, FlaketuiError):
            return None

    def add(self, entry: Quarantined) -> None:
        import tomlkit

        document = self._document()
        tables = self._tables(document)
        test = entry.test
        fields = {
            "id": test.test_id, "file": test.file, "title": test.title, "runner": test.runner,
            "path": test.path if test.runner == "pytest" else None,
            "reason": entry.reason, "expires": entry.expires, "ticket": entry.ticket,
        }  # fmt: skip
        listed = (each for each in tables if self._entry(each).test.test_id == test.test_id)
        table = next(listed, None)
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

    def remove(self, test_ids: Iterable[str]) -> None:
        document, unwanted = self._document(), set(test_ids)
        tables = self._tables(document)
        for index in reversed(range(len(tables))):
            if self._entry(tables[index]).test.test_id in unwanted:
                del tables[index]
        if not tables:
            document.pop("test", None)
        self._save(document)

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
            if unknown := set(table) - {
                "id",
                "file",
                "title",
                "runner",
                "path",
                "reason",
                "expires",
                "ticket",
            }:
                raise ValueError(f"has the unknown key {min(unknown)!r}")
            text = {name: one_line(str(value)) for name, value in table.items()}
            test = Test.named(text["file"], text["title"], text.get("runner"), text.get("path"))
            expires = (
                as_datetime(parse_time(text["expires"])).date() if text.get("expires") else None
            )
        except KeyError as error:
            raise self._error(f"has an entry with no {error}") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise self._error(f"has a bad entry: {error}") from None
        test = test._replace(test_id=text.get("id", "").lower() or test.test_id)
        return Quarantined(test, text.get("reason", ""), expires, text.get("ticket") or None)

    def _save(self, document: Any) -> None:
        tomllib.loads(document.as_string())  # never replace the list with what cannot be read
        try:
            replace_file(self.path, [document.as_string().encode()])
        except OSError as error:
            raise FlaketuiError(f"{self.path}: {error.strerror}: get write access to it") from None
        self.entries = self._read()

    def _error(self, fault: str) -> FlaketuiError:
        return FlaketuiError(f"{self.path} {fault}: mend it by hand")
