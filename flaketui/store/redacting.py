"""Redacts the stored text again, for the upgrade from a release whose rules caught less."""

import os
import re
from collections.abc import Callable
from sqlite3 import Connection
from string import digits

from flaketui.redaction import REDACTED, Secrets, clean_message, clean_name, in_json
from flaketui.redaction.looks import looks_secret
from flaketui.store.texts import text_key

Clean = Callable[[str], str]
_NAMES = {
    "tests": ("file", "title", "path", "tags"),
    "runs": ("branch", "subject", "author"),
    "reports": ("source", "branch", "subject", "author"),
    "screens": ("source", "name", "note"),
}
_MESSAGES = {"runs": ("url", "error"), "reports": ("url", "error")}
_HIDDEN_ARGUMENT = re.compile(rf"(?m)^(?:\w+ = .*, )?\w+ = b?['\"]{re.escape(REDACTED)}.*")


def redact_again(db: Connection) -> None:
    """First by the rules, and then by the values that they and the job's variables gave."""
    with Secrets(os.environ).watching() as secrets:
        _rewrite(db, clean_name, clean_message)
        _learn_parameters(db, secrets)
    if not secrets.is_empty:
        _rewrite(db, secrets.hide, secrets.hide)


def _rewrite(db: Connection, name: Clean, message: Clean) -> None:
    for tables, clean in ((_NAMES, name), (_MESSAGES, message)):
        for table, columns in tables.items():
            for column in columns:
                _rewrite_column(db, table, column, clean)
    _rewrite_column(db, "attempts", "attachments", lambda text: in_json(text, name))
    _rewrite_messages(db, message)


def _rewrite_column(db: Connection, table: str, column: str, clean: Clean) -> None:
    db.create_function("clean", 1, lambda text: text and clean(text))
    db.execute(
        f"UPDATE OR REPLACE {table} SET {column} = clean({column})"
        f" WHERE {column} != clean({column})"
    )


def _rewrite_messages(db: Connection, clean: Clean) -> None:
    """A text's key is its hash, so a changed text gets a new key, and two may become one."""
    digests = {key for (key,) in db.execute("SELECT DISTINCT digest FROM attempts")}
    moved = {}
    for (key,) in db.execute("SELECT id FROM messages").fetchall():
        (old,) = db.execute("SELECT text FROM messages WHERE id = ?", [key]).fetchone()
        if (new := in_json(old, clean) if key in digests else clean(old)) != old:
            moved[key] = text_key(new)
            db.execute("DELETE FROM messages WHERE id = ?", [key])
            db.execute("INSERT OR IGNORE INTO messages VALUES (?, ?)", [moved[key], new])

    def new_key(key: int) -> int:
        # The text that it became may have been changed in its turn.
        for _ in moved:
            if key not in moved:
                break
            key = moved[key]
        return key

    db.create_function("new_key", 1, new_key)
    for column in ("message", "digest", "output") if moved else ():
        db.execute(
            f"UPDATE attempts SET {column} = new_key({column}) WHERE {column} != new_key({column})"
        )


def _learn_parameters(db: Connection, secrets: Secrets) -> None:
    """pytest's error lists the arguments, where the password is hidden already. In the name,
    test_login[admin-X], the password is therefore the part that the error does not show."""
    for title, text in db.execute(
        "SELECT DISTINCT title, text FROM tests JOIN attempts ON test = tests.id"
        " JOIN messages ON messages.id = message WHERE title LIKE '%[%]' AND instr(text, ?)",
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
