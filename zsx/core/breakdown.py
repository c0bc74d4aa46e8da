"""What fills the model's window, by kind."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from zsx.core import events as ev
from zsx.core.history import Aside, History, is_summary
from zsx.core.size import IMAGE_TOKENS, part_tokens, text_tokens
from zsx.core.text import one_line
from zsx.core.values import Reasoning, ToolCall

KINDS = {
    "system": "System prompt",
    "instructions": "Project instructions",
    "lessons": "Lessons",
    "tools": "Tool definitions",
    "mcp_tools": "MCP tool definitions",
    "unrecorded": "Not in its transcript",
    "summary": "Summary",
    "prompts": "Your messages",
    "images": "Images",
    "replies": "Replies",
    "reasoning": "Reasoning",
    "calls": "Tool calls",
    "results": "Tool results",
    "notes": "Notes",
}
_SECTION = re.compile(r"\n\n(?=# Project instructions from |# Lessons from earlier sessions\n)")
_LARGEST = 8


class Share(NamedTuple):
    kind: str
    tokens: int
    pieces: int
    largest: list[tuple[str, int]]  # what each is about, and its tokens


def breakdown(history: History, total: int) -> list[Share]:
    """Estimates, scaled so that they sum to `total`. Another agent's files lack its system prompt and tools."""
    found: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for kind, about, tokens in _pieces(history):
        if tokens:
            found[kind].append((tokens, about))
    estimate = sum(tokens for pieces in found.values() for tokens, _ in pieces)
    if not history.system and total > estimate:
        found["unrecorded"], estimate = [(total - estimate, "its system prompt, tools and reasoning")], total
    shares, before, scale = [], 0, total / estimate if estimate else 0
    for kind in filter(found.__contains__, KINDS):
        pieces = sorted(found[kind], key=lambda piece: -piece[0])
        after = before + sum(tokens for tokens, _ in pieces)
        largest = [(one_line(about, 120), round(tokens * scale)) for tokens, about in pieces[:_LARGEST]]
        shares.append(Share(kind, round(after * scale) - round(before * scale), len(pieces), largest))
        before = after
    return shares


def _pieces(history: History) -> Iterator[tuple[str, str, int]]:
    base, *sections = _SECTION.split(history.system)
    yield "system", "the agent's role, and the folder", text_tokens(base)
    for section in sections:
        heading = section[2:].partition("\n")[0]
        yield "lessons" if heading.startswith("Lessons") else "instructions", heading, text_tokens(section)
    for name, tokens in history.tools.tokens.items():
        yield "mcp_tools" if name.startswith("mcp__") else "tools", name, tokens
    for item in (*history.items, *history.held_notes):
        if isinstance(item, ev.AssistantMessage):
            for part in item.parts:
                if isinstance(part, ToolCall):
                    yield "calls", f"{part.name} {part.subject}", part_tokens(part)
                else:
                    yield (
                        "reasoning" if isinstance(part, Reasoning) else "replies",
                        part.text,
                        part_tokens(part),
                    )
            continue
        yield from (("images", image.name, IMAGE_TOKENS) for image in item.images)
        if isinstance(item, ev.ToolResult):
            yield "results", f"{item.name} {item.subject}", text_tokens(item.output)
        elif isinstance(item, Aside):
            yield (
                "summary" if is_summary(item) else "notes",
                item.text.partition("\n")[2],
                text_tokens(item.text),
            )
        else:
            yield "prompts", item.text, text_tokens(item.text)
