"""Narrowing a list by what the user has typed."""

import heapq
from collections.abc import Callable, Iterable
from typing import TypeVar

_T = TypeVar("_T")


def best_matches(query: str, items: Iterable[_T], text_of: Callable[[_T], str], limit: int) -> list[_T]:
    """The items that hold every word, best first; failing any, those that hold its letters in order."""
    words = query.casefold().split()
    pool = [(text_of(item).casefold(), item) for item in items]
    if not words:
        return [item for _, item in pool[:limit]]
    first = words[0]
    found = [pair for pair in pool if first in pair[0] and all(word in pair[0] for word in words)]
    if not found and len(letters := "".join(words)) > 1:
        found = [pair for pair in pool if _holds_in_order(pair[0], letters)]
    return [item for _, item in heapq.nsmallest(limit, found, key=lambda pair: _rank(pair[0], first))]


def _rank(text: str, word: str) -> int:
    name = text.rpartition("/")[2]
    if text == word or text.startswith(f"{word} "):
        return 0
    if name.startswith(word) or text.startswith(word):
        return 1
    return 2 if word in name else 3


def _holds_in_order(text: str, letters: str) -> bool:
    rest = iter(text)
    return all(letter in rest for letter in letters)
