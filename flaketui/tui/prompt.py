"""Questions that the explorer asks one at a time, on the line that the filter also uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rich.text import Text


@dataclass(frozen=True)
class Question:
    label: str
    default: str = ""
    """The text that the line starts with."""
    hint: str = ""
    """Shown while the line is empty."""
    check: Callable[[str], object] = str
    """Raises ValueError for an answer that cannot be used."""


@dataclass
class Prompt:
    title: str
    questions: Sequence[Question]
    done: Callable[[list[str]], None]
    """Gets an answer for each question. It is not called if the user cancels."""
    answers: list[str] = field(default_factory=list)

    @property
    def question(self) -> Question:
        return self.questions[len(self.answers)]

    @property
    def is_at_last(self) -> bool:
        return len(self.answers) + 1 == len(self.questions)

    def heading(self) -> Text:
        total = len(self.questions)
        step = f" ({len(self.answers) + 1} of {total})" if total > 1 else ""
        return Text.assemble(" ", (self.question.label, "key"), f"{step} · {self.title}")
