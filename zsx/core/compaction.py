"""What a compaction keeps, and the text that is summarised. All sizes are estimated tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from zsx.core import events as ev
from zsx.core.history import Aside, is_prompt, is_summary, without_images
from zsx.core.model import HistoryItem
from zsx.core.runtime import SessionRuntime
from zsx.core.size import BYTES_PER_TOKEN, item_tokens, text_tokens
from zsx.core.text import clipped, one_line

_MOST_PIECES = 6  # each costs a request
_RESULT_LENGTHS = (2000, 500, 120)  # characters: the first with which all fits in those pieces
_LEFT_OUT = "[A long stretch of the conversation is left out here.]"
_LISTED = 30


class Split(NamedTuple):
    older: list[HistoryItem]
    kept: int
    is_worthwhile: bool  # more is older than a summary, and the prompt that stays anyway


def split(items: Sequence[HistoryItem], room: int, room_for_last_step: int = 0) -> Split:
    """The longest tail of repaired items that fits, and that parts no call from its result.

    Results that the model has not seen yet may take more room: it would only ask for them again.
    """
    start, size = len(items), 0
    limit = max(room, room_for_last_step) if newest_results(items) else room
    for index in range(len(items) - 1, -1, -1):
        size += item_tokens(item := items[index])
        if size > limit:
            break
        if not isinstance(item, ev.ToolResult):
            start = index
        if isinstance(item, ev.AssistantMessage):
            limit = room
    older, prompt = list(items[:start]), next(filter(is_prompt, reversed(items)), None)
    return Split(
        older, len(items) - start, any(item is not prompt and not is_summary(item) for item in older)
    )


def newest_results(items: Sequence[HistoryItem]) -> list[ev.ToolResult]:
    """Those since the model last spoke."""
    results = []
    for item in reversed(items):
        if isinstance(item, ev.AssistantMessage) or is_prompt(item):
            break
        if isinstance(item, ev.ToolResult):
            results.append(item)
    return results


def pieces(items: Sequence[HistoryItem], room: int) -> list[str]:
    """The items as text, in a few pieces that each fit."""
    packed: list[str] = []
    for length in _RESULT_LENGTHS:
        packed = _packed([_told(item, length) for item in items], room)
        if len(packed) <= _MOST_PIECES:
            return packed
    return [f"{packed[0]}\n\n{_LEFT_OUT}", *packed[1 - _MOST_PIECES :]]


def digest(items: Sequence[HistoryItem], room: int) -> str:
    """What stands in for a summary when no model writes one: the prompts and replies, shortened."""
    said = [
        _told(item, 30) if not isinstance(item, ev.AssistantMessage) else f"Agent: {one_line(item.text, 300)}"
        for item in items
        if not isinstance(item, ev.ToolResult) and item.text.strip()
    ]
    return fitted("\n\n".join(said), room)


def fitted(text: str, room: int) -> str:
    """Both ends of it, in about so many tokens."""
    size = text_tokens(text)
    return text if size <= room else clipped(text, max(2, len(text) * room // size - 12 * BYTES_PER_TOKEN))


def live_state(state: SessionRuntime, session: SessionRuntime) -> str:
    """What holds now, whatever the summary says. `session` owns the jobs and subagents."""
    files = sorted(state.modified_files, key=state.modified_files.__getitem__)
    helpers = [] if state.owner else session.helpers
    sections = {
        "Files that you have edited": files,
        "Jobs that still run": [f"{job.id}: {job.command}" for job in session.running_jobs],
        "Subagents that still run": [f"{each.id}: {each.name}" for each in helpers],
        "Your plan": [f"[{item.status}] {item.text}" for item in state.plan],
    }
    return "\n".join(
        "\n- ".join([f"{title}:", *(one_line(line, 160) for line in lines[-_LISTED:])])
        for title, lines in sections.items()
        if lines
    )


def _told(item: HistoryItem, length: int) -> str:
    item = without_images(item)
    if isinstance(item, ev.ToolResult):
        return f"{'Error' if item.is_error else 'Result'} of {item.name}: {clipped(item.output, length)}"
    if isinstance(item, ev.AssistantMessage):
        lines = [f"Agent: {clipped(item.text, 4 * length)}"] if item.text else []
        for call in item.tool_calls:
            lines.append(
                f"Agent calls {call.name}: {clipped(msgspec.json.encode(call.arguments).decode(), length)}"
            )
        return "\n".join(lines)
    if isinstance(item, Aside):
        return item.text if is_summary(item) else clipped(item.text, 2 * length)
    return f"User: {clipped(item.text, 20 * length)}"


def _packed(texts: Sequence[str], room: int) -> list[str]:
    packed: list[list[str]] = [[]]
    used = 0
    for text in (fitted(text, room) for text in texts):
        size = text_tokens(text) + 1
        if used + size > room and packed[-1]:
            packed.append([])
            used = 0
        packed[-1].append(text)
        used += size
    return ["\n\n".join(piece) for piece in packed]
