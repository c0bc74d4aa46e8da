"""The keys that this process has been given, and taking them out of whatever it stores or prints.

Unlike `masking`, which guesses by shape, this knows the values, and so is safe to apply to everything.
"""

import json
from collections.abc import Iterable

MASK = "[masked]"
_SHORTEST = 12
_SHORTEST_WITHOUT_DIGITS = 24  # local servers take words such as "not-needed" for a key

_known: dict[str, bytes] = {}  # replaced and never changed, as any thread reads it


def learn(values: Iterable[str]) -> None:
    global _known
    keys = [key for value in values if _is_key(key := value.strip())]
    forms = {*_known, *keys, *(json.dumps(key)[1:-1] for key in keys)}
    _known = {form: form.encode() for form in sorted(forms, key=len, reverse=True)}


def _is_key(text: str) -> bool:
    shortest = _SHORTEST if any(map(str.isdigit, text)) else _SHORTEST_WITHOUT_DIGITS
    return len(text) >= shortest and text.isprintable() and " " not in text and any(map(str.isalpha, text))


def known() -> Iterable[bytes]:
    return _known.values()


def holds_key(content: bytes) -> bool:
    return any(key in content for key in _known.values())


def without_keys(text: str) -> str:
    for key in _known:
        text = text.replace(key, MASK)
    return text


def bytes_without_keys(content: bytes) -> bytes:
    for key in _known.values():
        content = content.replace(key, MASK.encode())
    return content


class KeyFilter:
    """For text that comes in pieces. What could be the start of a key waits for the next piece."""

    def __init__(self) -> None:
        self._held = ""

    def passed(self, text: str, *, is_last: bool = False) -> str:
        text = without_keys(self._held + text)
        cut = len(text) if is_last else min((_start_of(key, text) for key in _known), default=len(text))
        self._held = text[cut:]
        return text[:cut]


def _start_of(key: str, text: str) -> int:
    at = text.find(key[0], max(0, len(text) - len(key)))
    while at >= 0 and not key.startswith(text[at:]):
        at = text.find(key[0], at + 1)
    return len(text) if at < 0 else at
