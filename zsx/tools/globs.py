"""Matching the parts of a path against the parts of a pattern."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

_WILDCARD = re.compile(r"[*?\[]")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")


def alternatives(pattern: str) -> Iterator[str]:
    """`*.{a,b}` as `*.a` and `*.b`."""
    waiting = [pattern]
    while waiting:
        if braces := _BRACES.search(text := waiting.pop()):
            before, after = text[: braces.start()], text[braces.end() :]
            waiting += (before + choice + after for choice in reversed(braces[1].split(",")))
        else:
            yield text


def has_wildcard(pattern: str) -> bool:
    return bool(_WILDCARD.search(pattern))


def parts_match(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """`**` stands for any number of parts, or none."""
    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
        if not reached:
            return False
    return len(parts) in reached
