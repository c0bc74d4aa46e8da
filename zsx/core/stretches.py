"""The old part of a conversation, in pieces that last from one request to the next."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from zsx.core.events import AssistantMessage, ToolResult, UserMessage

_Item = UserMessage | AssistantMessage | ToolResult
_Result = TypeVar("_Result")
_SHORTEST = 32
_OPEN_REPLIES = 2  # cache markers go on what follows each, and move on at the next request


@dataclass
class Stretch:
    """From one reply up to another. It is used again only if the stretches before it are too."""

    items: Sequence[_Item]
    start: int
    end: int
    worked_out: dict[object, Any] = field(default_factory=dict)

    def kept(self, work: Callable[[Sequence[_Item]], _Result]) -> _Result:
        """What `work` makes of the items, done once."""
        if work not in self.worked_out:
            self.worked_out[work] = work(self.items)
        result: _Result = self.worked_out[work]
        return result


def settled(messages: Sequence[_Item], earlier: Sequence[Stretch] = ()) -> list[Stretch]:
    """From the first reply to near the end, with those of `earlier` that still hold."""
    everywhere = range(len(messages))
    start = next(_replies(messages, everywhere), 0)
    limit = next(islice(_replies(messages, everywhere[::-1]), _OPEN_REPLIES - 1, None), 0)
    stretches = []
    for old in earlier:
        if old.start != start or old.end > limit or old.items != messages[start : old.end]:
            break
        if not isinstance(messages[old.end], AssistantMessage):
            break
        stretches.append(old)
        start = old.end
    while end := next(_replies(messages, range(start + _SHORTEST, limit + 1)), 0):
        stretches.append(Stretch(messages[start:end], start, end))
        start = end
    return stretches


def _replies(messages: Sequence[_Item], among: range) -> Iterator[int]:
    return (index for index in among if isinstance(messages[index], AssistantMessage))


def around(
    messages: Sequence[_Item], stretches: Sequence[Stretch]
) -> tuple[Sequence[_Item], Sequence[_Item]]:
    """What comes before them, and what after."""
    start, end = (stretches[0].start, stretches[-1].end) if stretches else (0, 0)
    return messages[:start], messages[end:]
