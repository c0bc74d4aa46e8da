"""Completing `/` commands and `@` files."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from zsx.config.actions import COMMANDS
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.ui.agents import is_zsx_command
from zsx.ui.matching import best_matches

_COMMAND = re.compile(r"(//?)([\w:$.-]*)")
_MENTION = re.compile(r"(?<![^\s(])@([^\s\"]*)$")
_MOST = 50


class Suggestion(NamedTuple):
    text: str  # replaces the word at the cursor
    note: str = ""
    action: str | None = None
    argument: str = ""


class Completion(NamedTuple):
    word: str
    suggestions: list[Suggestion]


def complete(
    before_cursor: str, is_whole_draft: bool, files: Callable[[], Sequence[str]], state: SessionRuntime
) -> Completion | None:
    if is_whole_draft and (match := _COMMAND.fullmatch(before_cursor)):
        suggestions = _commands(match[2].lower(), state, only_the_agents=match[1] == "//")
    elif match := _MENTION.search(before_cursor[-300:]):
        paths = best_matches(match[1], files(), str, _MOST)
        suggestions = [Suggestion(f'@"{path}"' if " " in path else f"@{path}") for path in paths]
    else:
        return None
    return Completion(match[0], suggestions) if suggestions else None


def _commands(typed: str, state: SessionRuntime, *, only_the_agents: bool) -> list[Suggestion]:
    own = [
        Suggestion(f"/{name}", action.summary, action.name, action.argument)
        for name, action in COMMANDS.items()
        if is_zsx_command(state, name) and not only_the_agents
    ]
    agents = [
        Suggestion(
            "/" * (1 + (only_the_agents or is_zsx_command(state, offer.id))) + one_line(offer.id),
            one_line(offer.description) or state.agent,
            argument=one_line(offer.hint, max(1, 24 - len(offer.id))),
        )
        for offer in state.driven.commands
    ]

    def rank(suggestion: Suggestion) -> int:
        name = suggestion.text.lstrip("/").lower()
        # A pane's own /agents, which zsx does not know of, must not complete to /subagents.
        return (name == typed) + name.startswith(typed) + (typed in name and state.kind != "pane")

    if state.is_driven and typed in COMMANDS and not is_zsx_command(state, typed):
        own = []  # it is refused, or is the agent's: Enter must not run a longer name
    return sorted(filter(rank, [*own, *agents]), key=rank, reverse=True)
