"""Finds failures by the text of their errors, for the filter's `error:` term."""

from collections.abc import Mapping, Sequence

from flaketui.analysis.signatures import Signature
from flaketui.model import Failure


class ErrorSearch:
    def __init__(
        self,
        failures: Sequence[Failure],
        messages: Mapping[int, str],
        signatures: Mapping[int | None, Signature],
    ) -> None:
        self._failures = failures
        self.texts = {
            key: "\n".join(
                (messages.get(key or 0, ""), signatures[key].text, signatures[key].family)
            ).casefold()
            for key in dict.fromkeys(each.message for each in failures)
        }
        """By message. Its masked forms are searched too, since those are what Errors shows."""
        self._latest: dict[tuple[str, ...], dict[int, set[int]]] = {}

    def messages_with(self, wanted: tuple[str, ...]) -> set[int | None]:
        """Those that hold any of the texts, which must be in lower case."""
        return {key for key, text in self.texts.items() if any(each in text for each in wanted)}

    def executions_by_test(self, wanted: tuple[str, ...]) -> dict[int, set[int]]:
        """Where each test had such an error."""
        if (found := self._latest.get(wanted)) is None:
            messages, found = self.messages_with(wanted), {}
            for execution, test, _, message in self._failures:
                if message in messages:
                    found.setdefault(test, set()).add(execution)
            # Only the latest is kept, since the explorer searches again at each keystroke.
            self._latest = {wanted: found}
        return found
