"""Counting how often a call has come back with the same result."""

import re
from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from zsx.core.events import ToolResult
from zsx.core.values import ToolCall

# zsx's own, and those of other agents.
_POLLS = frozenset({"job_output", "BashOutput", "TaskOutput", "write_stdin", "wait_agent"})
_PAUSE = re.compile(r"\s*sleep +[\d.]+[sm]?\s*")


class Repeat(NamedTuple):
    times: int
    call: ToolCall
    key: int  # the same whenever this call gives this result


class Repeats:
    """Looks at the last `window` calls. While none of them is new the window grows, so a long cycle shows too."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._recent: deque[int] = deque()
        self._counts: Counter[int] = Counter()
        self._since_new = 0  # calls
        self._edits: set[int] = set()

    def take(self, answered: Iterable[tuple[ToolCall, ToolResult]]) -> list[Repeat]:
        """One reply's calls, most repeated first. Twins count once: the model had not seen either's result."""
        calls = {}
        for call, result in answered:
            if not _is_waiting(call):
                calls[key := _key(call, result)] = call
                if result.diff and key not in self._counts:
                    self._note_progress(key)
        is_new = any(key not in self._counts for key in calls)
        self._since_new = 0 if is_new else self._since_new + len(calls)
        self._recent += calls
        self._counts.update(calls.keys())
        while self._since_new < self._window and len(self._recent) > max(self._window, len(calls)):
            self._counts[old := self._recent.popleft()] -= 1
            if not self._counts[old]:
                del self._counts[old]
        repeats = (Repeat(self._counts[key], call, key) for key, call in calls.items())
        return sorted(repeats, key=lambda repeat: -repeat.times)

    def _note_progress(self, edit: int) -> None:
        """A check that passes after each of many edits is no loop. Edits that undo each other still are."""
        self._recent = deque(key for key in self._recent if key in self._edits)
        self._counts, self._edits = Counter(self._recent), {*self._recent, edit}


def _is_waiting(call: ToolCall) -> bool:
    return call.name in _POLLS or (call.is_shell and _PAUSE.fullmatch(call.subject) is not None)


def _key(call: ToolCall, result: ToolResult) -> int:
    try:
        arguments = msgspec.json.encode(call.arguments, order="sorted")
    except (UnicodeEncodeError, RecursionError):
        arguments = call.id.encode(errors="replace")
    images = tuple(image.digest for image in result.images)
    return hash((call.name, arguments, call.malformed, result.output, result.is_error, result.diff, images))
