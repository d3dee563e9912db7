"""Rewrites records: replaces the terms, and removes authors, e-mail addresses and CI links."""

import hmac
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from string import ascii_lowercase
from typing import Any

from flaketui.anonymity.terms import Terms
from flaketui.errors import ReportError
from flaketui.model import (
    Attachment,
    Attempt,
    Environment,
    Pairs,
    ReportRecord,
    Result,
    RunMetadata,
    Test,
)

OPTIONAL = ("authors", "emails", "links")
_EMAIL = re.compile(
    r"(?i)(?<![\w.+-])[\w.+-]{1,64}(?:\[bot\])?(?:@|%40)(?:[\w-]{1,63}\.){1,8}"
    r"(?!(?:png|jpe?g|webp|gif|svg|[cm]?js)\b)[a-z]{2,}\b"
)
_CI_LINK = re.compile(
    r"https?://[^\s'\"]{0,200}?(?:/actions/runs/|/-/jobs/|/-/pipelines/|/_build/|/job/[^\s/]+/\d"
    r"|(?:circleci|buildkite|travis-ci)\.com/)[^\s'\")]*"
)


class Rewriter:
    def __init__(self, terms: Terms, keep: Collection[str] = ()) -> None:
        self.terms, self._keep = terms, keep
        self._authors: dict[str, re.Pattern[str]] = {}
        self._links: set[str] = set()
        self._tests: dict[str, Test] = {}
        self._taken: set[str] = set()
        self._rewritten = lru_cache(maxsize=2**14)(self._rewrite)

    def learn(self, metadata: RunMetadata) -> None:
        """Notes a run's author and link, so that they are removed from errors, branches and
        subjects too."""
        if metadata.author and "authors" not in self._keep and metadata.author not in self._authors:
            name = re.escape(metadata.author)
            # A one-word author, such as "admin", is replaced only where a user name would appear.
            handle = rf"(?<![\w-]){name}(?=[/\\])|^{name}(?=:)|(?<=@){name}\b"
            self._authors[metadata.author] = re.compile(name if " " in metadata.author else handle)
            self._rewritten.cache_clear()
        if metadata.url and "links" not in self._keep and not _CI_LINK.fullmatch(metadata.url):
            self._links.add(metadata.url)

    def text(self, text: str | None) -> str | None:
        return text and self._rewritten(text)

    def _rewrite(self, text: str) -> str:
        for link in sorted(filter(text.__contains__, self._links), reverse=True):
            text = text.replace(link, "[link]")
        for author in sorted(filter(text.__contains__, self._authors), reverse=True):
            text = self._authors[author].sub(self._stand_in("author", author), text)
        return self._name(text)

    def _name(self, text: str) -> str:
        """Replaces the terms in a name. The result does not depend on which runs have been seen."""
        if "links" not in self._keep:
            text = _CI_LINK.sub("[link]", text)
        if "emails" not in self._keep:
            text = _EMAIL.sub(lambda match: self._stand_in("email", match[0]), text)
        text = self.terms.replace(text)
        if survivor := self.terms.any.search(text):
            line = self.terms.term_of(survivor[0])[0].line
            raise ReportError(
                f"a replacement and the text beside it spell the term on line {line} again: "
                "give the terms other replacements, as TERM = REPLACEMENT"
            )
        return text

    def _stand_in(self, kind: str, text: str) -> str:
        """A unique, stable substitute, which cannot be used to confirm a guess without the terms
        file."""
        code = hmac.digest(self.terms.secret.encode(), text.encode(), "sha256")[:6]
        return f"[{kind} {''.join(ascii_lowercase[byte % 26] for byte in code)}]"

    def json(self, text: str | None) -> str | None:
        return text and json.dumps(
            self._walk(json.loads(text)), ensure_ascii=False, separators=(",", ":")
        )

    def _walk(self, value: Any) -> Any:
        if isinstance(value, dict):
            # Local paths are useless elsewhere, and terms cannot be removed from a screenshot or a
            # trace.
            return {
                key: None if key in ("found", "kept") else self._walk(each)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return list(map(self._walk, value))
        return self.text(value) if isinstance(value, str) else value

    def name_all(self, tests: Iterable[Test]) -> None:
        """Names the tests in a fixed order, unchanged names first, so that clashes are always
        numbered the same way."""
        for test in sorted(tests, key=lambda each: (self._names(each) != each[1:3], each.test_id)):
            self.test(test)

    def _names(self, test: Test) -> tuple[str, str]:
        return self._name(test.file), self._name(test.title)

    def test(self, test: Test) -> Test:
        """The anonymized test. It gets a new id, since the old one is a hash that could confirm a
        guess at the name."""
        if test.test_id not in self._tests:
            file, title = self._names(test)
            named = test if (file, title) == test[1:3] else Test.named(file, title)
            number = 1
            while named.test_id in self._taken:
                named = Test.named(file, f"{title} #{(number := number + 1)}")
            self._tests[test.test_id] = named
            self._taken.add(named.test_id)
        names = self._tests[test.test_id][:3]
        return Test(*names, test.runner, self.text(test.path), test.line, self.text(test.tags))

    def metadata(self, metadata: RunMetadata) -> RunMetadata:
        names = (
            "run_id",
            "build",
            "commit",
            "branch",
            "subject",
            "project",
            "browser",
            "os",
            "job",
            "workflow",
            "default_branch",
        )
        texts: dict[str, Any] = {name: self.text(getattr(metadata, name)) for name in names}
        author = self.text(metadata.author) if "authors" in self._keep else None
        url = self.text(metadata.url) if "links" in self._keep else None
        return replace(metadata, author=author, url=url, extra=self._pairs(metadata.extra), **texts)

    def record(self, record: ReportRecord) -> ReportRecord:
        source, error = self._rewritten(record.source), self.text(record.error)
        return replace(
            record,
            source=source,
            error=error,
            runner=self.text(record.runner),
            parameters=self._pairs(record.parameters),
            metadata=self.metadata(record.metadata),
        )

    def results(self, results: list[Result]) -> list[Result]:
        self.name_all({each.test for each in results if each.test.test_id not in self._tests})
        return [
            result._replace(
                test=self.test(result.test),
                environment=self.environment(result.environment),
                detail=tuple(map(self._attempt, result.detail)),
            )
            for result in results
        ]

    def environment(self, environment: Environment) -> Environment:
        project, browser, system = map(self.text, environment[:3])
        return Environment(project, browser, system, self._pairs(environment.extra))

    def _pairs(self, pairs: Pairs) -> Pairs:
        return tuple(sorted((self._rewritten(key), self._rewritten(value)) for key, value in pairs))

    def _attempt(self, attempt: Attempt) -> Attempt:
        return attempt._replace(
            message=self.text(attempt.message),
            raw_status=self.text(attempt.raw_status),
            attachments=tuple(
                Attachment(self._rewritten(each.name), *map(self.text, each[1:3]))
                for each in attempt.attachments
            ),
            digest=self.json(attempt.digest),
            timeline=self.json(attempt.timeline),
            output=self.text(attempt.output),
        )
