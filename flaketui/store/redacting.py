"""Redacts the stored text again, for the upgrade from a release whose rules caught less."""

import re
from collections.abc import Callable
from functools import partial
from sqlite3 import Connection
from string import digits

from flaketui.redaction import REDACTED, Secrets, clean_message, clean_name, in_json
from flaketui.redaction.looks import looks_secret
from flaketui.store.texts import drop_unused, store_text, text_columns

Clean = Callable[[str], str]
_NAMES = {
    "tests": ("file", "title", "path", "tags"),
    "runs": ("branch", "subject", "author", "workflow"),
    "reports": ("source", "branch", "subject", "author", "workflow"),
    "screens": ("source", "name", "note"),
}
_MESSAGES = {"runs": ("url", "error"), "reports": ("url", "error"), "hunts": ("evidence",)}
_DOCUMENTS = {"reports": ("parameters",), "hunts": ("finding", "journal")}
_HIDDEN_ARGUMENT = re.compile(rf"(?m)^(?:\w+ = .*, )?\w+ = b?['\"]{re.escape(REDACTED)}.*")


def redact_again(db: Connection, secrets: Secrets) -> None:
    """First by the rules, and then by the values that they found and that `secrets` holds."""
    with secrets.watching():
        _rewrite(db, clean_name, clean_message)
        _learn_parameters(db, secrets)
    if not secrets.is_empty:
        _rewrite(db, secrets.hide, secrets.hide)


def _rewrite(db: Connection, name: Clean, message: Clean) -> None:
    document = partial(in_json, clean=message)
    for tables, clean in ((_NAMES, name), (_MESSAGES, message), (_DOCUMENTS, document)):
        for table, columns in tables.items():
            for column in columns:
                _rewrite_column(db, table, column, clean)
    cleaners = {"digest": document, "timeline": document, "files": partial(in_json, clean=name)}
    for column in text_columns(db):
        _rewrite_texts(db, column, cleaners.get(column, message))
    drop_unused(db)


def _rewrite_column(db: Connection, table: str, column: str, clean: Clean) -> None:
    db.create_function("clean", 1, lambda text: text and clean(text))
    db.execute(
        f"UPDATE OR REPLACE {table} SET {column} = clean({column})"
        f" WHERE {column} != clean({column})"
    )


def _rewrite_texts(db: Connection, column: str, clean: Clean) -> None:
    """A text's key is its hash, so a changed text is stored anew and its attempts point there."""
    moved = {}
    for (key,) in db.execute(f"SELECT DISTINCT {column} FROM attempts").fetchall():
        for (old,) in db.execute("SELECT text FROM texts WHERE id = ?", [key]).fetchall():
            if (new := clean(old)) != old:
                moved[key] = store_text(db, new)
    if moved:
        db.create_function("new_key", 1, moved.get)
        db.execute(
            f"UPDATE attempts SET {column} = new_key({column}) WHERE new_key({column}) NOT NULL"
        )


def _learn_parameters(db: Connection, secrets: Secrets) -> None:
    """pytest's error lists the arguments, where the password is hidden already. In the name,
    test_login[admin-X], the password is therefore the part that the error does not show."""
    for title, text in db.execute(
        "SELECT DISTINCT title, text FROM tests JOIN attempts ON test = tests.id"
        " JOIN texts ON texts.id = message WHERE title LIKE '%[%]' AND instr(text, ?)",
        [REDACTED],
    ):
        if _HIDDEN_ARGUMENT.search(text):
            parts = title[:-1].partition("[")[2].split("-")
            shown = set(re.split(r"[-\s,'\"]+", " ".join(re.findall(r"(?m)^\w+ = .*", text))))
            # pytest names an object by its argument and a number, as in settings0.
            rest = "-".join(
                each for each in parts if not {each, each.rstrip(digits) or each} & shown
            )
            # A case may also have a name of its author's, such as happy-path.
            secrets.learn(filter(looks_secret, [rest]))
