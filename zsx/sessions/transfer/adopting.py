"""A story as the records of a new native session, with nothing left open. Nothing in a story is trusted."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import astuple, replace

from zsx.core import events as ev
from zsx.core.fold import apply
from zsx.core.nesting import is_too_deep
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.core.tools import left_open
from zsx.core.usage import TOO_MANY_TOKENS
from zsx.core.values import SubagentStatus
from zsx.sessions.transfer.story import Moment, Story, Strand, portable
from zsx.sessions.watching.tallying import request_of
from zsx.store.journal import new_id
from zsx.store.log import now_ms

_UNANSWERED = left_open("the session was copied")
_UNFINISHED = "The session was copied during this turn."
_ENDINGS: dict[str | None, SubagentStatus] = {"success": "done", "failed": "failed", "cancelled": "cancelled"}
_TITLE_LENGTH = 200
_DEAREST = 10**14  # ticks


class Adoption:
    def __init__(
        self,
        story: Story,
        opening: ev.SessionStarted,
        is_held: Callable[[str], bool],
        on_skipped: Callable[[str], object],
    ) -> None:
        """`is_held` says whether a request counts in another session here."""
        self._story, self._opening, self._is_held, self._on_skipped = story, opening, is_held, on_skipped
        self._now = now_ms()
        # New ids, so that no id in a file leads to a session or a file here.
        self._ids = {strand.id: new_id() for strand in story.subagents}
        self.state = SessionRuntime(new_id())
        self.subagents: list[SessionRuntime] = []
        self.copies = 0
        self._starters: dict[str, str | None] = {}  # by subagent; None is the main agent

    def records(self, closing: Sequence[ev.StoredEvent] = ()) -> Iterator[ev.Record]:
        state = self.state
        yield _record(
            state, self._now, replace(self._opening, title=one_line(self._story.main.title, _TITLE_LENGTH))
        )
        for at, event in self._moments(self._story.main, state):
            yield _record(state, at, event)
        for strand in self._story.subagents:
            yield from self._subagent(strand)
        yield from (_record(state, self._now, event) for event in closing)
        yield _record(state, self._now, ev.ModelChanged(self._opening.model))  # and it is the newest session
        yield _record(state, self._now, ev.SessionRead())

    def _subagent(self, strand: Strand) -> Iterator[ev.Record]:
        """As a native one's, its usage and edits are logged again in its session."""
        own, session = SessionRuntime(self._ids[strand.id]), self.state
        title, role = one_line(strand.title, _TITLE_LENGTH), one_line(strand.role, 60)
        opening = replace(self._opening, title=title, model=strand.model, owner=session.id, parent=None)
        began = self._time(next((at for at, _ in strand.moments()), session.updated_at))
        yield _record(own, began, opening)
        shared: list[Moment] = []
        for at, event in self._moments(strand, own):
            yield _record(own, at, event)
            match event:
                case ev.UsageRecorded():
                    shared.append((at, replace(event, subagent=own.id)))
                case ev.ToolResult(path=str(path), diff=str()):
                    shared.append((at, ev.SubagentEdited(own.id, path, "")))  # only a review reads the diff
                case ev.HistoryInherited():
                    shared.clear()
        status = strand.status
        if status in ("queued", "running"):
            status = (
                "interrupted"
                if own.outcome_detail == _UNFINISHED
                else _ENDINGS.get(own.outcome, "interrupted")
            )
        news = ev.SubagentUpdated(own.id, own.title or "subagent", status, role, own.tool_calls, own.model)
        news = replace(news, parent=self._starters.get(own.id), is_asked_for=own.id in self._starters)
        for at, event in ((began, replace(news, status="running")), *shared, (own.updated_at, news)):
            yield _record(session, at, event)
        yield _record(own, self._now, ev.SessionRead())
        own.messages.clear()
        self.subagents.append(own)

    def _moments(self, strand: Strand, state: SessionRuntime) -> Iterator[Moment]:
        """The caller folds each into `state` before it asks for the next."""
        at = self._time(0)
        for told_at, told in strand.moments():
            if (event := portable(told)) is None:
                continue
            if not _is_in_range(event):
                self._on_skipped("a record holds a figure out of range, or arguments nested too deeply")
                continue
            match event:
                case ev.TurnStarted():
                    yield from ((at, closing) for closing in _turn_closed(state))
                case ev.TurnEnded():
                    yield from ((at, result) for result in _unanswered(state))
                case ev.ToolResult(subagent=str(subagent)):
                    event = replace(event, subagent=self._ids.get(subagent))
                    self._starters.setdefault(event.subagent or "", state.id if state.owner else None)
                case ev.UsageRecorded():
                    request = request_of(strand.id, event)
                    event = replace(event, request=request, is_copy=self._is_held(request))
                    self.copies += event.is_copy
            at = self._time(told_at)
            yield at, event
        jobs = [ev.JobEnded(job.id, None) for job in state.running_jobs]
        yield from ((at, closing) for closing in (*jobs, *_turn_closed(state)))

    def _time(self, at: int) -> int:
        """All that was imported comes before the session's own start."""
        return at if 0 < at < self._now else self._now - 1


def _record(state: SessionRuntime, at: int, event: ev.StoredEvent) -> ev.Record:
    apply(state, record := ev.Record(state.id, state.seq + 1, at, event))
    del state.messages[:-1]
    return record


def _unanswered(state: SessionRuntime) -> list[ev.StoredEvent]:
    calls = (tool.call for tool in state.pending_tools)
    return [ev.ToolResult(call.id, call.name, _UNANSWERED, True, call.subject) for call in calls]


def _turn_closed(state: SessionRuntime) -> list[ev.StoredEvent]:
    results = _unanswered(state)
    if not state.in_turn:
        return results
    is_answered = not results and state.stop_reason == "end"
    return [*results, ev.TurnEnded("success") if is_answered else ev.TurnEnded("cancelled", _UNFINISHED)]


def _is_in_range(event: ev.StoredEvent) -> bool:
    """Or it would break every later sum or listing."""
    if any(isinstance(value, int) and abs(value) > _DEAREST for value in astuple(event)):
        return False
    if isinstance(event, ev.UsageRecorded):
        counts = (*astuple(event.tokens), event.api_ms, event.context_window or 0)
        return all(0 <= count < TOO_MANY_TOKENS for count in counts) and (
            event.is_more or (event.cost_ticks or 0) >= 0
        )
    if isinstance(event, ev.AssistantMessage):
        return not any(is_too_deep(call.arguments) for call in event.tool_calls)
    return True
