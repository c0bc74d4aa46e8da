"""Copying a conversation from its agent's transcript into the session's own log.

Usage, subagents and jobs are not copied: they are laid over the session from the transcript when it is read.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from zsx.core import events as ev
from zsx.core.driven import Mirrored
from zsx.core.runtime import SessionRuntime
from zsx.drivers.panes.screens.screen import squeezed
from zsx.drivers.transcripts import Transcripts
from zsx.store.journal import Journal

_AT_ONCE = 500
_COPIED = (
    ev.Message,
    ev.ToolStarted,
    ev.PlanUpdated,
    ev.LimitReached,
    ev.ModelChanged,
    ev.TurnStarted,
    ev.TurnEnded,
)


class Mirror:
    def __init__(self, journal: Journal, transcripts: Transcripts) -> None:
        self._journal, self._state, self._transcripts = journal, journal.state, transcripts
        self.sent: list[str] = []  # prompts that zsx has logged itself, and the transcript has yet to show
        self.ending: ev.TurnEnded | None = None  # what the transcript says of a turn that the caller runs
        self._passed: Mirrored | None = None  # ahead of the log's mark, over records that are not copied

    def recall_sent(self) -> None:
        """For a worker that takes over from another."""
        log, state = self._journal.log, self._state
        for record in log.read(state.id, only=(ev.UserMessage, Mirrored)):
            self.sent = [*self.sent, record.event.text] if isinstance(record.event, ev.UserMessage) else []

    def forget_place(self) -> None:
        self._passed = None

    def follow(self, twin: SessionRuntime, *, runs_turn: bool) -> None:
        """With `runs_turn`, the caller ends the open turn, and all that comes meanwhile is part of it."""
        mark = self._passed or self._state.driven.mirrored
        records: Iterable[ev.Record]
        if mark is None or mark.epoch == abs(twin.epoch):
            after = mark.seq if mark else 0
            records = self._transcripts.read(twin, after) if twin.seq > after else ()
        else:  # it was rewritten, so only times can tell what is new
            records = (each for each in self._transcripts.read(twin, 0) if self._is_after(each, mark.at))
        self.copy(twin, _settled(records) if twin.in_turn else records, runs_turn=runs_turn)

    def copy(self, twin: SessionRuntime, records: Iterable[ev.Record], *, runs_turn: bool = False) -> None:
        records = iter(records)
        while page := list(islice(records, _AT_ONCE)):
            taken = list(self._chosen(page, runs_turn))
            mark = Mirrored(page[-1].seq, abs(twin.epoch), max(record.at for record in page))
            if taken:
                events = [record.event for record in taken if isinstance(record.event, ev.Stored)]
                self._journal.record(*events, mark, times=[*(record.at for record in taken), mark.at])
            self._passed = mark

    def _is_after(self, record: ev.Record, at: int) -> bool:
        event = record.event
        return record.at > at or (
            isinstance(event, ev.ToolResult) and bool(self._state.pending(event.call_id))
        )

    def _chosen(self, records: list[ev.Record], runs_turn: bool) -> Iterator[ev.Record]:
        state = self._state
        in_turn = state.in_turn
        closed = {each.event.call_id for each in state.messages if isinstance(each.event, ev.ToolResult)}
        for record in records:
            event = record.event
            is_new = isinstance(event, _COPIED)
            match event:
                case ev.TurnStarted():
                    is_new, in_turn, self.ending = not in_turn, True, None
                case ev.TurnEnded() if runs_turn:
                    is_new, self.ending = False, event
                case ev.TurnEnded():
                    is_new, in_turn = in_turn, False
                case ev.UserMessage(text):
                    is_new = not self._was_sent(text)
                case ev.AssistantMessage():
                    closed -= {call.id for call in event.tool_calls}
                case ev.ToolResult(call_id):
                    is_new = call_id not in closed or bool(state.pending(call_id))
                case ev.SystemNote("stopped" | "error"):
                    is_new = in_turn and not runs_turn  # or else the caller says how the turn ended
            if is_new:
                yield record

    def _was_sent(self, text: str) -> bool:
        for at, sent in enumerate(self.sent):
            if squeezed(sent) in squeezed(text):
                del self.sent[: at + 1]
                return True
        return False


def mark_at(time: int) -> Mirrored:
    """A place that is known only by its time. No transcript has this epoch."""
    return Mirrored(0, -1, time)


def _settled(records: Iterable[ev.Record]) -> Iterator[ev.Record]:
    """Without a last reply, which some agents write in place as it grows."""
    held: list[ev.Record] = []
    for record in records:
        if isinstance(record.event, _COPIED):
            yield from held
            held = []
        if held or (isinstance(record.event, ev.AssistantMessage) and not record.event.tool_calls):
            held.append(record)
        else:
            yield record
