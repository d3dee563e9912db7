"""The messages table: each text is stored once, under a key that its content decides.

An error's first lines change from run to run, with a port or a count. Its code frame and stack do
not, so they are a row of their own, which the first lines point to. The view `texts` joins them.
"""

import hashlib
import re
import sqlite3

_STACK = re.compile(r"\n(?:[ \t]++at \S|>?[ ]++\d++ \|)")
_SHORTEST_STACK = 100
_TEXT_COLUMNS = ("message", "digest", "files", "output", "timeline")


def text_key(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


def store_text(sql: sqlite3.Connection, text: str) -> int:
    key = text_key(text)
    if not sql.execute("SELECT 1 FROM messages WHERE id = ?", [key]).fetchone():
        stack = None
        # A stack begins with a match, so it is never split in its turn.
        if (match := _STACK.search(text)) and 0 < match.start() <= len(text) - _SHORTEST_STACK:
            text, stack = text[: match.start()], store_text(sql, text[match.start() :])
        sql.execute("INSERT INTO messages VALUES (?, ?, ?)", [key, text, stack])
    return key


def text_columns(sql: sqlite3.Connection) -> list[str]:
    """The columns of `attempts` that hold a text's key. A migration may see fewer than today's."""
    present = {name for (name,) in sql.execute("SELECT name FROM pragma_table_info('attempts')")}
    return [each for each in _TEXT_COLUMNS if each in present]


def drop_unused(sql: sqlite3.Connection) -> None:
    used = " UNION ".join(
        f"SELECT {column} FROM attempts WHERE {column} NOT NULL" for column in text_columns(sql)
    )
    sql.execute(
        f"WITH used AS ({used}) DELETE FROM messages WHERE id NOT IN used"
        " AND id NOT IN (SELECT stack FROM messages WHERE id IN used AND stack NOT NULL)"
    )
