"""Textual's command palette, restyled for small and plain terminals, with our commands in it."""

import asyncio
from collections.abc import Sequence
from functools import partial
from inspect import isawaitable
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.command import (
    Command,
    CommandList,
    CommandPalette,
    DiscoveryHit,
    Hit,
    Hits,
    SearchIcon,
    SimpleProvider,
)
from textual.screen import Screen
from textual.types import IgnoreReturnCallbackType
from textual.widgets import Input


def matching(bindings: Sequence[Binding], query: str) -> list[Binding]:
    """The commands that contain every word of the query, best first.

    Textual's fuzzy matcher accepts scattered letters, so with it a typo followed at once by enter
    could run an unrelated command, such as one that edits the quarantine list.
    """
    typed = query.casefold().split()

    def text_of(binding: Binding) -> str:
        return f"{binding.tooltip} {binding.description}".casefold()

    def rank(binding: Binding) -> tuple[int, int, int]:
        words = text_of(binding).replace(",", "").split()
        prefixes = sum(any(word.startswith(each) for word in words) for each in typed)
        whole_words = sum(each in words for each in typed)
        return -prefixes, -whole_words, len(binding.tooltip)

    found = [binding for binding in bindings if all(each in text_of(binding) for each in typed)]
    return sorted(found, key=rank)


class _BindingProvider(SimpleProvider):
    def __init__(self, screen: Screen[Any], bindings: Sequence[Binding]) -> None:
        super().__init__(screen, [])
        self._bindings = bindings

    async def discover(self) -> Hits:
        for binding in self._bindings:
            yield DiscoveryHit(_prompt(binding), self._runner(binding), binding.tooltip)

    async def search(self, query: str) -> Hits:
        found = matching(self._bindings, query)
        for position, binding in enumerate(found):
            yield Hit(1 / (position + 1), _prompt(binding), self._runner(binding), binding.tooltip)
        if not found:
            # Textual would say so itself, but only after half a second.
            yield Hit(0, Text("No command matches."), lambda: None)

    def _runner(self, binding: Binding) -> IgnoreReturnCallbackType:
        return partial(self.app.run_action, binding.action)


def _prompt(binding: Binding) -> Text:
    return Text.assemble((f"{binding.key_display:<10}", "bold"), binding.tooltip)


class ExplorerPalette(CommandPalette):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,ctrl+n", "cursor_down", show=False),
        Binding("shift+tab,ctrl+p", "command_list('cursor_up')", show=False),
    ]
    # Textual's own look has an emoji, an animation and borders that `--ascii` cannot allow.
    DEFAULT_CSS = """
    ExplorerPalette {
        background: transparent;
        align-vertical: bottom;
        & > Vertical#--container {
            height: 9; max-height: 50%; margin: 0 0 1 0;
            visibility: visible; background: $panel;
        }
        #--input, #--input.--list-visible { height: 1; border: none; }
        #--results { overlay: none; height: 1fr; }
        SearchIcon { margin: 0 0 0 1; color: $foreground; text-style: bold; }
        CommandInput, CommandInput:focus { height: 1; border: none; }
        LoadingIndicator { display: none; }
        CommandList {
            height: 1fr; border: none; scrollbar-size: 0 0;
            text-wrap: nowrap; text-overflow: clip;
        }
        CommandList > .option-list--option { text-style: none; }
        CommandList > .option-list--option-highlighted { text-style: reverse; }
    }
    """

    def __init__(self, below: Screen[Any], bindings: Sequence[Binding]) -> None:
        provider: Any = _BindingProvider(below, bindings)
        super().__init__([provider], placeholder="Type a command")

    def on_mount(self) -> None:
        self.query_one(SearchIcon).icon = ":"
        self.query_one(Input).cursor_blink = False

    async def search_finished(self) -> None:
        """Waits until the list shows the matches for the text typed so far."""
        while searches := [
            each for each in self.workers if each.node is self and not each.is_finished
        ]:
            await asyncio.gather(*(each.wait() for each in searches), return_exceptions=True)

    async def close(self, run_highlighted: bool) -> None:
        """Returns once the command has run, so that the next key sees its effect."""
        chosen = self.query_one(CommandList).highlighted_option
        closed = self.app.pop_screen()
        if run_highlighted and isinstance(chosen, Command):
            outcome = chosen.hit.command()
            if isawaitable(outcome):
                await outcome
        await closed
