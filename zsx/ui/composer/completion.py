"""Completing `/` commands and `@` files."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from zsx.config.actions import COMMANDS
from zsx.ui.matching import best_matches

_COMMAND = re.compile(r"/([\w-]*)")
_MENTION = re.compile(r"(?<![^\s(])@([^\s\"]*)$")
_MOST = 50


class Suggestion(NamedTuple):
    text: str  # replaces the word at the cursor
    note: str = ""
    action: str | None = None


class Completion(NamedTuple):
    word: str
    suggestions: list[Suggestion]


def complete(
    before_cursor: str, is_whole_draft: bool, files: Callable[[], Sequence[str]]
) -> Completion | None:
    if is_whole_draft and (match := _COMMAND.fullmatch(before_cursor)):
        typed = match[1].lower()
        names = sorted(
            (name for name in COMMANDS if typed in name), key=lambda name: not name.startswith(typed)
        )
        actions = (COMMANDS[name] for name in names)
        suggestions = [Suggestion(f"/{action.command}", action.summary, action.name) for action in actions]
    elif match := _MENTION.search(before_cursor[-300:]):
        paths = best_matches(match[1], files(), str, _MOST)
        suggestions = [Suggestion(f'@"{path}"' if " " in path else f"@{path}") for path in paths]
    else:
        return None
    return Completion(match[0], suggestions) if suggestions else None
