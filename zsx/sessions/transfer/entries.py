"""What the Markdown and the page have in common: a story as a reader wants it, with each call by its result."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from zsx.core import events as ev
from zsx.core.figures import short_cost
from zsx.core.text import one_line, revealed
from zsx.core.usage import Spend
from zsx.core.values import Reasoning, Text, ToolCall
from zsx.sessions.transfer.story import Story, Strand

USAGE_COLUMNS = ("Usage", "Input", "Output", "Cache read", "Cache write", "Cost")
_SUBJECT_LENGTH = 160


class Speaker(NamedTuple):
    """What follows is this one's."""

    name: str
    time: str
    is_user: bool


class Block(NamedTuple):
    text: str
    language: str = ""


class Aside(NamedTuple):
    """All but what was said: `kind` is tool, failed, halted, reasoning, file, or that of a note."""

    kind: str
    label: str
    subject: str
    blocks: list[Block]
    subagent: str | None = None


Entry = Speaker | Text | Aside


def facts(story: Story) -> list[tuple[str, str]]:
    found = [
        ("Agent", story.agent),
        ("Model", story.main.model),
        ("Folder", story.cwd),
        ("Session", story.main.id),
    ]
    return [(name, one_line(value)) for name, value in found if value]


def usage_rows(story: Story) -> list[tuple[str, ...]]:
    if (usage := story.usage) is None or not usage.total.calls:
        return []

    def row(name: str, spend: Spend) -> tuple[str, ...]:
        counts = (spend.input, spend.output, spend.cache_read, spend.cache_write)
        return one_line(name, 80), *(f"{count:,}" for count in counts), short_cost(spend, usage.incomplete)

    parts = [(model, spend) for model, spend in usage.by_model.items() if spend.calls]
    parts = parts if len(parts) > 1 else []
    parts += [("Main agent", usage.main), ("Subagents", usage.subagent)] if usage.subagent.calls else []
    return [row(*part) for part in (*parts, ("Total", usage.total))]


def entries(strand: Strand, asker: str) -> Iterator[Entry]:
    calls: dict[str, ToolCall] = {}
    has_floor = False
    for at, event in strand.moments():
        if isinstance(event, ev.AssistantMessage | ev.ToolResult) and not has_floor:
            has_floor = True
            yield Speaker("Assistant", _time(at), False)
        match event:
            case ev.UserMessage():
                has_floor = False
                yield Speaker(asker, _time(at), True)
                yield Text(event.text)
                for file in event.attachments:
                    yield _aside("file", "Attached", file.path, Block(file.text, _language(file.path)))
            case ev.AssistantMessage():
                for part in event.parts:
                    if isinstance(part, ToolCall):
                        if earlier := calls.pop(part.id, None):
                            yield _tool(earlier, None)
                        calls[part.id] = part
                    elif part.text.strip():
                        is_thought = isinstance(part, Reasoning)
                        yield (
                            _aside("reasoning", "Reasoning", "", Block(part.text))
                            if is_thought
                            else Text(part.text)
                        )
            case ev.ToolResult():
                call = calls.pop(event.call_id, None) or ToolCall("", event.name, {}, about=event.subject)
                yield _tool(call, event)
            case ev.SystemNote():
                kind = "failed" if event.kind == "error" else "note"
                rest = (
                    "" if one_line(event.message, _SUBJECT_LENGTH) == event.message.strip() else event.message
                )
                yield _aside(kind, event.kind.capitalize(), event.message, Block(rest), Block(event.detail))
            case ev.Decision():
                yield _aside(
                    "note", "Decision", event.summary, Block(f"{event.summary}\n\n{event.rationale}")
                )
            case ev.Compacted():
                yield _aside("note", "Compacted", "", Block(event.summary))
    yield from (_tool(call, None) for call in calls.values())


def _tool(call: ToolCall, result: ev.ToolResult | None) -> Aside:
    subject, diff = call.subject, result.diff if result else None
    blocks = [Block(call.malformed or "")]
    if one_line(subject, _SUBJECT_LENGTH) != subject.strip():
        blocks.append(Block(subject, "bash" if call.is_shell else ""))
    # A diff shows what the arguments of an edit said, and better.
    rest = {} if diff else {name: value for name, value in call.arguments.items() if value != subject}
    texts = [name for name, value in rest.items() if isinstance(value, str) and "\n" in value]
    if plain := {name: value for name, value in rest.items() if name not in texts}:
        blocks.append(Block(revealed(json.dumps(plain, indent=2, ensure_ascii=False)), "json"))
    blocks += [Block(rest[name], _language(subject)) for name in texts]
    if result is None:
        return _aside("open", call.name, subject, *blocks)
    blocks += [Block(diff or "", "diff"), Block(result.output)]
    aside = _aside(
        "halted" if result.halt else "failed" if result.is_error else "tool", call.name, subject, *blocks
    )
    return aside._replace(subagent=result.subagent)


def _aside(kind: str, label: str, subject: str, *blocks: Block) -> Aside:
    shown = [block for block in blocks if block.text.strip()]
    return Aside(kind, one_line(label, 80) or "tool", one_line(subject, _SUBJECT_LENGTH), shown)


def _language(path: str) -> str:
    _, dot, extension = path[-12:].rpartition(".")
    return extension if dot and extension.isascii() and extension.isalnum() else ""


def _time(at: int) -> str:
    return datetime.fromtimestamp(at / 1000, UTC).astimezone().strftime("%Y-%m-%d %H:%M")
