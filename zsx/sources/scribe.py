"""What a reader writes to. It keeps turns, calls and usage in order, so that a reader knows only its format."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.limit_text import reset_time
from zsx.core.nesting import is_too_deep
from zsx.core.text import one_line
from zsx.core.usage import TOO_MANY_TICKS, TOO_MANY_TOKENS, Requests, Tokens
from zsx.core.values import CallKind, Outcome, Part, StopReason, SubagentStatus, Text, ToolCall
from zsx.sources.halts import halt_in
from zsx.sources.sums import Sums, digest

UNKNOWN_MODEL = "unknown"
_LATEST_MS = 7_258_118_400_000  # the year 2200
_REQUESTS_KEPT = 16
_TITLE_LENGTH = 200
_REASON_LENGTH = 600
_NO_RESULT = "The turn ended with no result for this call."


class Reader(Struct):
    """Its fields are all that it remembers. They are saved every few pages, so they must stay small.

    The same rows must give the same events, however they are split into reads.
    """

    def feed(self, row: bytes, out: "Scribe") -> None:
        """Take one record. One that raises is skipped and counted as damaged, so decode before writing."""
        raise NotImplementedError

    def skim(self, rows: Iterable[bytes], out: "Scribe") -> Iterator[bytes]:
        """A short cut for summing usage: pass over rows, or `count` them, and give only those that need `feed`.

        The rows are read as they are asked for, so go through all of them, once.
        """
        return iter(rows)


class Prices(Protocol):
    def cost(self, model: str, tokens: Tokens, at: int) -> int | None: ...

    def cost_of_all(self, model: str, requests: Requests) -> int | None: ...

    def context_window(self, model: str) -> int | None: ...


class OpenCall(Struct, array_like=True):
    name: str
    subject: str
    since: int


class Thread(Struct):
    """One conversation in a transcript. A reader sets the first block of fields, before it writes."""

    native_id: str = ""
    cwd: str = ""
    owner: str | None = None  # for a subagent, the native id of the thread that started it, or of its session
    parent: str | None = None  # for a fork, the native id of its origin
    role: str = "general"
    begun_at: int = 0  # when it was made, where that is later than the history that it copied
    archived: bool = False
    finished: bool = False  # a subagent whose end is recorded only outside its transcript
    is_aside: bool = False  # it only adds a title, usage or `finished` to the thread of this native id

    id: str = ""
    title: str = ""
    model: str = ""
    seq: int = 0
    started_at: int = 0
    in_turn: bool = False
    answered: bool = False  # the last message is a reply that calls no tool
    has_spent: bool = False
    inherited_to: int = 0
    open_calls: dict[str, OpenCall] = {}

    def take_in(self, aside: "Thread") -> None:
        self.title, self.finished = aside.title or self.title, self.finished or aside.finished
        self.role = self.role if aside.role == "general" else aside.role


class Pad(Struct):
    """What a scribe remembers between rows."""

    at: int
    threads: dict[str, Thread] = {}
    current: str = ""
    requests: dict[str, Tokens] = {}  # the latest, whose counts may still grow
    unnamed: int = 0  # requests that had no id


def session_id(agent: str, native_id: str) -> str:
    return hashlib.sha256(f"{agent} {native_id}".encode(errors="replace")).hexdigest()[:12]


def moment(value: object) -> int:
    """Milliseconds since the epoch, from ISO 8601 or from milliseconds. 0 for anything else."""
    if isinstance(value, str):
        try:
            time = datetime.fromisoformat(value)
        except ValueError:
            return 0
        ms = round((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() * 1000)
        return ms if 0 < ms < _LATEST_MS else 0
    return int(value) if isinstance(value, int | float) and 0 < value < _LATEST_MS else 0


class Scribe:
    """With `usage_only`, all but `usage` is dropped, and a reader does well to skip the other rows unread."""

    def __init__(
        self,
        agent: str,
        origin: str,
        pad: Pad,
        prices: Prices,
        *,
        usage_only: bool = False,
        seen: Collection[int] = (),
        foreign: Collection[int] = (),
    ) -> None:
        """`origin` names a thread that has no native id. `foreign` are requests that count elsewhere."""
        self.usage_only = usage_only
        self.pad = pad
        self.records: list[ev.Record] = []
        self.sums = Sums()  # of what `count` took
        self.newly_seen: list[int] = []
        self.on_unknown: Callable[[str], None] = lambda kind: None
        self._agent, self._origin, self._prices = agent, origin, prices
        self._seen, self._foreign = set(seen), foreign
        self.is_inheriting = False
        self.switch(pad.current)

    def switch(self, key: str) -> None:
        """For a transcript of several conversations: write to this one from now on. The first is ""."""
        self.pad.current = key
        self.thread = self.pad.threads.get(key) or self.pad.threads.setdefault(key, Thread())

    def time(self, value: object) -> None:
        """When what follows happened. What is no time changes nothing."""
        self.pad.at = moment(value) or self.pad.at

    def id_of(self, native_id: str) -> str:
        return session_id(self._agent, native_id)

    def is_repeat(self, key: str) -> bool:
        """Whether this key was asked about before, anywhere in the transcript."""
        return self._was_seen(digest(key))

    def has_seen(self, key: str) -> bool:
        """As `is_repeat`, but asking does not count."""
        return digest(key) in self._seen

    def unknown(self, kind: str) -> None:
        """The row is of a kind that the reader has never heard of."""
        self.on_unknown(kind)

    def inherited(self) -> None:
        """This row, and so all before it, is a fork's copy of another session: shown, but not counted."""
        self.is_inheriting = True

    def title(self, title: str) -> None:
        if (title := one_line(title, _TITLE_LENGTH)) and title != self.thread.title:
            self.thread.title = title
            if self.thread.seq:
                self.emit(ev.SessionRenamed(title))

    def model(self, model: str) -> None:
        if model and model != self.thread.model:
            self.thread.model = model
            if self.thread.seq:
                self.emit(ev.ModelChanged(model))

    def start_turn(self) -> None:
        """A prompt or a reply does this by itself."""
        if not self.thread.in_turn:
            self.thread.in_turn, self.thread.answered = True, False
            self.emit(ev.TurnStarted())

    def end_turn(self, outcome: Outcome = "success", detail: str = "", resets_at: int = 0) -> None:
        """Calls that are still open get an error. `detail` is shown when the turn did not succeed.

        A failure is a limit if it has `resets_at`, or if `detail` names a limit and when it resets.
        """
        if not self.thread.in_turn:
            return
        for call_id in list(self.thread.open_calls):
            self.result(call_id, _NO_RESULT, is_error=True)
        if detail and outcome != "success":
            self.emit(ev.SystemNote("stopped" if outcome == "cancelled" else "error", detail))
        if outcome == "failed" and (until := moment(resets_at or reset_time(detail, self.pad.at))):
            self.emit(ev.LimitReached(one_line(detail, _REASON_LENGTH), until))
        self.thread.in_turn = False
        self.emit(ev.TurnEnded(outcome, detail))

    def prompt(self, text: str, *, joins: bool = False) -> None:
        """What the user typed. It ends a turn that was left open, unless it `joins` that turn."""
        if not joins:
            self.end_turn("success" if self.thread.answered else "interrupted")
        self.start_turn()
        self.thread.answered = False
        self.emit(ev.UserMessage(text))

    def reply(self, parts: Sequence[Part], stop_reason: StopReason = "end") -> None:
        """All of a response, or some of its blocks. Its calls count as running from now on."""
        if not parts:
            return
        self.start_turn()
        parts = [_shallow(part) if type(part) is ToolCall else part for part in parts]
        thread, calls = self.thread, [part for part in parts if type(part) is ToolCall]
        if stop_reason == "end" and (calls or thread.open_calls or not isinstance(parts[-1], Text)):
            stop_reason = "tool_calls" if calls or thread.open_calls else "pause"
        thread.answered = stop_reason == "end"
        self.emit(ev.AssistantMessage(tuple(parts), thread.model, stop_reason))
        for call in calls:
            thread.open_calls[call.id] = OpenCall(call.name, call.subject, self.pad.at)
            self.emit(ev.ToolStarted(call.id))

    @staticmethod
    def call(id: str, name: str, arguments: dict[str, Any], about: str, kind: CallKind = "other") -> ToolCall:
        """A part for `reply`. `about` is its command, path or pattern; a "question" waits for the user."""
        return ToolCall(id, name, arguments, about=about, kind=kind)

    def result(
        self,
        call_id: str,
        output: str,
        *,
        is_error: bool = False,
        path: str | None = None,
        diff: str | None = None,
        exit_code: int | None = None,
        subagent: str | None = None,
        name: str = "",
        subject: str = "",
        duration_ms: int | None = None,
    ) -> None:
        """`diff` is unified, and with `path` marks an edit. `subagent` is a native id.

        The name, subject and duration come from the open call. Give them for a step that had no call.
        """
        if call := self.thread.open_calls.pop(call_id, None):
            name, subject = name or call.name, subject or call.subject
            duration_ms = self.pad.at - call.since if duration_ms is None else duration_ms
        child = self.id_of(subagent) if subagent else None
        took = duration_ms if duration_ms and 0 < duration_ms < _LATEST_MS else 0
        exit_code = exit_code if abs(exit_code or 0) < 1 << 32 else None
        halt = halt_in(output) if is_error and exit_code is None else None
        facts = (output, is_error, subject, path, diff, exit_code, took, child)
        self.emit(ev.ToolResult(call_id, name or "tool", *facts, halt=halt))

    def subagent(self, native_id: str, status: SubagentStatus, name: str = "", role: str = "general") -> None:
        """What the parent knows of it. The rest comes from the thread that has this native id."""
        self.emit(ev.SubagentUpdated(self.id_of(native_id), one_line(name, _TITLE_LENGTH), status, role))

    def usage(
        self,
        request: str | None,
        model: str,
        tokens: Tokens,
        *,
        incomplete: bool = False,
        window: int | None = None,
        recorded_cost: int | None = None,
    ) -> None:
        """Call this for every copy of a request's usage: it counts once, at its largest.

        `request` must be the same for a copy in another file, and differ for every other request of the agent.
        `recorded_cost`, in ticks, is the agent's own figure, and serves where zsx knows no price.
        """
        pad = self.pad
        # Negative if any count is, and at least as large as each.
        bits = tokens.input | tokens.output | tokens.cache_read | tokens.cache_write | tokens.cache_write_1h
        if not 0 <= bits < TOO_MANY_TOKENS:
            raise ValueError("a token count is out of range")
        if request is None:
            pad.unnamed += 1
            request = f"{self.thread.native_id or self._origin} {pad.unnamed}"
        key, earlier = f"{self._agent} {request}", pad.requests.get(request)
        if self._foreign and digest(key) in self._foreign:
            self.is_inheriting = True
        if self.is_inheriting or earlier == tokens or not (bits or incomplete):
            return
        if earlier is None and self._was_seen(digest(key)):
            return
        cost = self._prices.cost(model, tokens, pad.at)
        if earlier is None:
            pad.requests[request] = tokens
            if len(pad.requests) > _REQUESTS_KEPT:
                del pad.requests[next(iter(pad.requests))]
            if cost is None and recorded_cost and 0 < recorded_cost < TOO_MANY_TICKS:
                cost = recorded_cost
            window = window or self._prices.context_window(model)
        else:
            if tokens.prompt <= earlier.prompt:  # the same prompt may be split otherwise
                tokens = replace(earlier, output=tokens.output)
            pad.requests[request] = largest = _each(max, tokens, earlier)
            if largest == earlier:
                return
            tokens, before = _each(int.__sub__, largest, earlier), self._prices.cost(model, earlier, pad.at)
            after = self._prices.cost(model, largest, pad.at)
            cost = None if before is None or after is None else after - before
        self.thread.has_spent = True
        self._write(
            ev.UsageRecorded(model, tokens, cost, 0, window, incomplete, None, key, earlier is not None)
        )

    def count(self, requests: list[str], times: list[datetime], tokens: list[Tokens]) -> bool:
        """`time` and `usage` for many requests to the thread's model. False, with nothing done, unless all are new.

        Most requests of most transcripts come this way, so it makes no events, and leaves its loops to builtins.
        """
        thread, pad = self.thread, self.pad
        keys = [digest(f"{self._agent} {request}") for request in requests]
        ats = [round(time.timestamp() * 1000) for time in times]
        bits = [it.input | it.output | it.cache_read | it.cache_write | it.cache_write_1h for it in tokens]
        is_sound = min(bits) > 0 and max(bits) < TOO_MANY_TOKENS
        new = set(keys)
        is_new = len(new) == len(keys) and new.isdisjoint(self._seen) and new.isdisjoint(self._foreign)
        if not (thread.has_spent and is_sound and is_new and min(ats) > 0 and max(ats) < _LATEST_MS):
            return False
        self._seen |= new
        self.newly_seen += keys
        kept = slice(-_REQUESTS_KEPT, None)
        latest = [*pad.requests.items(), *zip(requests[kept], tokens[kept], strict=True)]
        pad.at, pad.requests = ats[-1], dict(latest[kept])
        price = partial(self._prices.cost_of_all, thread.model)
        self.sums.add_all(thread.id, thread.model, keys, ats, tokens, price)
        return True

    def emit(self, event: ev.StoredEvent) -> None:
        """For what needs no bookkeeping: SystemNote, Compacted, JobStarted, JobEnded and PlanUpdated."""
        if not self.usage_only:
            self._write(event)

    # The next two are for `Reading`, and no reader calls them.

    def row_done(self) -> None:
        if self.is_inheriting:
            self.is_inheriting, thread = False, self.thread
            if thread.seq > thread.inherited_to and not thread.has_spent:
                self.emit(ev.HistoryInherited())
                thread.inherited_to = thread.seq

    def named(self, thread: Thread) -> str:
        """The thread's id, which is fixed from here on."""
        thread.id = thread.id or self.id_of(thread.native_id or f"{self._origin} {self.pad.current}")
        return thread.id

    def _was_seen(self, hashed: int) -> bool:
        if hashed in self._seen:
            return True
        self._seen.add(hashed)
        self.newly_seen.append(hashed)
        return False

    def _write(self, event: ev.StoredEvent) -> None:
        thread, at = self.thread, self.pad.at
        if not thread.seq:
            thread.seq, thread.started_at = 1, at
            self.records.append(ev.Record(self.named(thread), 1, at, self._opening(thread)))
        thread.seq += 1
        self.records.append(ev.Record(thread.id, thread.seq, at, event))

    def _opening(self, thread: Thread) -> ev.SessionStarted:
        owner, parent = (self.id_of(other) if other else None for other in (thread.owner, thread.parent))
        return ev.SessionStarted(
            thread.cwd,
            thread.model,
            "ask",
            thread.title,
            "watched",
            self._agent,
            owner,
            thread.native_id,
            parent,
        )


def _shallow(call: ToolCall) -> ToolCall:
    return replace(call, arguments={}) if is_too_deep(call.arguments) else call


def _each(operation: Callable[[int, int], int], first: Tokens, second: Tokens) -> Tokens:
    return Tokens(
        *(operation(getattr(first, name), getattr(second, name)) for name in Tokens.__struct_fields__)
    )
