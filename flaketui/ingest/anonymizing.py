"""Writes an anonymized copy of a database. Nothing is written if any term survives in it."""

import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from flaketui.anonymity import search
from flaketui.anonymity.rewriter import Rewriter
from flaketui.errors import FlaketuiError
from flaketui.store import copying, queries
from flaketui.store.database import Store


def anonymize(source: Store, rewriter: Rewriter, output: Path, renames: Mapping[int, int]) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".flaketui-", dir=output.parent) as folder:
            _write(source, rewriter, draft := Path(folder, "unchecked"), renames)
            draft.replace(output)
    except OSError as error:
        raise FlaketuiError(f"{output}: {error.strerror}: choose another file with -o") from None


def _write(source: Store, rewriter: Rewriter, draft: Path, renames: Mapping[int, int]) -> None:
    with Store.open(draft, create=True) as target:
        with source.reading():
            for record in copying.records(source):
                rewriter.learn(record.metadata)
            rewriter.name_all(queries.all_tests(source).values())
            copying.copy(source, target, rewriter, renames)
        target.compact()
        with closing(copying.text_values(target)) as values:
            survivor = search.find_surviving_term(rewriter.terms, values, draft)
    if survivor:
        line, location = survivor
        raise FlaketuiError(
            f"the term on line {line} survives in {location}, so nothing was written: "
            "if it is a part of one of flaketui's own words, list it as `word: TERM`"
        )
