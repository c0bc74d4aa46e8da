"""What two sessions did after the last thing that they have in common, turn by turn."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import chain, zip_longest
from typing import Literal, NamedTuple

from msgspec import Struct, field

from zsx.core import events as ev
from zsx.core.gaps import kept_spans
from zsx.core.runtime import SessionRuntime
from zsx.core.usage import Spend
from zsx.sessions.changes.values import counts
from zsx.sessions.host import Sessions
from zsx.sessions.twins.past import with_usage
from zsx.store.log import Log

Files = dict[str, tuple[int, int]]  # the lines that each gained and lost


class Step(NamedTuple):
    seq: int
    kind: Literal["reply", "tool", "note"]
    text: str  # for a tool, what the call was about
    tool: str = ""
    is_error: bool = False
    lines: tuple[int, int] | None = None  # added and removed
    is_halted: bool = False


class Turn(Struct):
    number: int  # of its prompt, from 1
    seq: int
    prompt: str | None  # None for the rest of a turn that began in the common part
    began: int
    took_ms: int = 0
    steps: list[Step] = []
    files: Files = {}
    spend: Spend = field(default_factory=Spend)
    outcome: str | None = None


class Side(Struct):
    state: SessionRuntime
    after: int  # its last seq in the common part
    turns: list[Turn] = []
    files: Files = {}
    spend: Spend = field(default_factory=Spend)
    tool_calls: int = 0
    prompts: int = 0
    took_ms: int = 0


class Comparison(NamedTuple):
    by: Literal["lineage", "content"]
    common_prompts: int
    last_common: str  # prompt
    sides: tuple[Side, Side]
    pairs: list[tuple[Turn | None, Turn | None]]


def compare(sessions: Sessions, one: str, other: str) -> Comparison:
    a, b = sessions.runtime(one), sessions.runtime(other)
    if shared := _shared_by_lineage(sessions.log, a, b):
        ends = shared, shared
        spans = kept_spans(a.gaps, 0, shared)
        prompts = [r.event for span in spans for r in sessions.log.read(a.id, *span, [ev.UserMessage])]
    else:
        ends, prompts = _shared_by_content(sessions.records(a), sessions.records(b))
    last = prompts[-1].text if prompts and isinstance(prompts[-1], ev.UserMessage) else ""
    sides = _side(sessions, a, ends[0], len(prompts)), _side(sessions, b, ends[1], len(prompts))
    pairs = list(_aligned(sides[0].turns, sides[1].turns))
    return Comparison("lineage" if shared else "content", len(prompts), last, sides, pairs)


def _shared_by_lineage(log: Log, a: SessionRuntime, b: SessionRuntime) -> int:
    """The last seq up to which both are the same rows of the log, with the same stretches rewound."""
    shared = 0
    for mine, theirs in zip(log.spans(a.id), log.spans(b.id), strict=False):
        if mine[:2] == theirs[:2]:
            shared = min(mine.to, theirs.to, a.seq, b.seq)
    end = 0
    for kept, others in zip(kept_spans(a.gaps, 0, shared), kept_spans(b.gaps, 0, shared), strict=False):
        if kept[0] == others[0]:
            end = min(kept[1], others[1])
        if kept != others:
            break
    return end


def _shared_by_content(
    a: Iterable[ev.Record], b: Iterable[ev.Record]
) -> tuple[tuple[int, int], list[ev.TurnEvent]]:
    """Where the common part ends in each, and its prompts."""
    ends, prompts = (0, 0), list[ev.TurnEvent]()
    for (mine, content), (theirs, other_content) in zip(_contents(a), _contents(b), strict=False):
        if content != other_content:
            break
        ends = mine.seq, theirs.seq
        prompts += [mine.event] * isinstance(mine.event, ev.UserMessage)
    return ends, prompts


def _contents(records: Iterable[ev.Record]) -> Iterator[tuple[ev.Record, object]]:
    """Without the ids and the opaque parts, which a copy or a second run does not keep."""
    for record in records:
        match event := record.event:
            case ev.UserMessage():
                yield record, event.text
            case ev.AssistantMessage():
                yield record, (event.text, [(call.name, call.arguments) for call in event.tool_calls])
            case ev.ToolResult():
                yield record, (event.name, event.output)


def _side(sessions: Sessions, state: SessionRuntime, after: int, prompts: int) -> Side:
    side, turn, only_compacts = Side(state, after), None, False
    apart = Turn(0, 0, None, 0)  # a compaction that the user asked for is in no turn
    spans = kept_spans(state.gaps, after, state.seq)
    records = chain.from_iterable(sessions.read(state.id, *span) for span in spans)
    for record in with_usage(sessions, state, records, after):
        if isinstance(event := record.event, ev.UserMessage):
            side.prompts += 1
            side.turns.append(turn := Turn(prompts + side.prompts, record.seq, event.text, record.at))
            continue
        step = _step(record)
        if turn is None and step:
            side.turns.append(turn := Turn(prompts, record.seq, None, record.at))
        if isinstance(event, ev.TurnStarted):
            only_compacts = event.only_compacts
        if turn:
            _take(side, apart if only_compacts and not step else turn, record, step)
    side.spend = sum((turn.spend for turn in side.turns), apart.spend)
    side.took_ms = sum(turn.took_ms for turn in side.turns)
    return side


def _take(side: Side, turn: Turn, record: ev.Record, step: Step | None) -> None:
    turn.steps += [step] if step else []
    event = record.event
    if isinstance(event, ev.ToolResult | ev.SubagentEdited) and event.path and event.diff is not None:
        added, removed = counts(event.diff)
        for files in (turn.files, side.files):
            before = files.get(path := event.path.removeprefix(f"{side.state.cwd}/"), (0, 0))
            files[path] = before[0] + added, before[1] + removed
    if isinstance(event, ev.AssistantMessage | ev.ToolResult | ev.TurnEnded) and turn.outcome is None:
        turn.took_ms = max(0, record.at - turn.began)
    match event:
        case ev.ToolResult():
            side.tool_calls += 1
        case ev.UsageRecorded() if event.is_counted:
            turn.spend.add(event.tokens, event.cost_ticks, event.api_ms, event.is_more)
        case ev.TurnEnded():
            turn.outcome = event.outcome


def _step(record: ev.Record) -> Step | None:
    match event := record.event:
        case ev.AssistantMessage() if event.text.strip():
            return Step(record.seq, "reply", event.text.strip())
        case ev.ToolResult():
            lines = counts(event.diff) if event.diff else None
            return Step(
                record.seq, "tool", event.subject, event.name, event.is_error, lines, bool(event.halt)
            )
        case ev.SystemNote(kind="error" | "stopped" | "shell"):
            return Step(record.seq, "note", event.message, is_error=event.kind == "error")
    return None


def _aligned(a: list[Turn], b: list[Turn]) -> Iterator[tuple[Turn | None, Turn | None]]:
    """Turns with the same prompt face each other, and the others do in order."""
    rests = [turns[0] if turns and turns[0].prompt is None else None for turns in (a, b)]
    if any(rests):
        yield rests[0], rests[1]
    a, b = ([turn for turn in turns if turn.prompt is not None] for turns in (a, b))
    matcher = SequenceMatcher(None, [turn.prompt for turn in a], [turn.prompt for turn in b])
    for _, a_from, a_to, b_from, b_to in matcher.get_opcodes():
        yield from zip_longest(a[a_from:a_to], b[b_from:b_to])
