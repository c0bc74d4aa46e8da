"""A session's past as places to stop at, and the state at each. It reads a block of events at a time."""

import pickle
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import asdict, replace

from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.fold import apply
from zsx.core.gaps import gap_with, kept_spans
from zsx.core.runtime import Limit, SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.twins.past import TwinsPast
from zsx.store.checkpoints import load_runtime

_BLOCK = 500
_BLOCKS_KEPT = 4
# A message's moment lasts until one of these, so a call that had to wait shows as waiting.
_NEXT_MOMENT = ev.Message | ev.TurnStarted | ev.StepStarted | ev.RequestClosed | ev.Forked | ev.Rewound
_NEXT_EXCHANGE = (
    ev.UserMessage | ev.AssistantMessage | ev.TurnStarted | ev.StepStarted | ev.Forked | ev.Rewound
)


class Past(SessionRuntime):
    """A state that is looked at from the time of its last event."""

    @property
    def held_by(self) -> Limit | None:
        holding = (limit for limit in self.limits if limit.resets_at > self.updated_at)
        return super().held_by or max(holding, key=attrgetter("resets_at"), default=None)

    @classmethod
    def of(cls, state: SessionRuntime) -> "Past":
        """Its jobs lose their processes, whose ports would be those of now."""
        jobs = {id: replace(job, pid=0) for id, job in state.jobs.items()}
        return replace(cls(**asdict(state)), jobs=jobs, unread=False)


class ForkPoint(NamedTuple):
    at: int
    prompt: str = ""  # that was left out, to be asked anew


def fork_point(sessions: Sessions, session: str, seq: int) -> ForkPoint:
    """Just before a prompt; or else after the message, with the usage and the results that belong to it."""
    at = seq
    for record in sessions.read(session, seq - 1):
        event = record.event
        if record.seq == seq:
            if isinstance(event, ev.UserMessage):
                return ForkPoint(seq - 1, event.text)
        elif isinstance(event, _NEXT_EXCHANGE):
            break
        elif isinstance(event, ev.ToolResult | ev.UsageRecorded | ev.TurnEnded):
            at = record.seq
        if isinstance(event, ev.TurnEnded):
            break
    return ForkPoint(at)


class Timeline:
    """It follows the conversation as it stands, and so passes over what was rewound."""

    def __init__(self, sessions: Sessions, state: SessionRuntime) -> None:
        self.id, self.gaps, self.epoch = state.id, state.gaps, state.epoch
        self.head = 0
        self.prompts: list[int] = []  # their seqs
        self._sessions = sessions
        self._began: list[int] = []  # the time of each block's first event
        # A watched session has no snapshots, so the state before each block is kept as it goes by.
        self._folded = SessionRuntime(state.id) if state.is_watched else None
        self._saved: list[bytes] = []
        self._twins, self._now, self._first = TwinsPast(), state, replace(state)
        self._block = lru_cache(_BLOCKS_KEPT)(self._read_block)
        self._before = lru_cache(_BLOCKS_KEPT)(self._state_before)

    def extend(self, head: int, sessions: Sessions | None = None) -> None:
        """Take in the events up to `head`. The first time is slow, and may use another thread's `sessions`."""
        if head <= self.head:
            return
        # Another thread must not look at a state that events are being folded into.
        now, sessions = (self._first, sessions) if sessions else (self._now, self._sessions)
        self._twins.extend(sessions, now)
        self._block.cache_clear()
        if self._folded:
            records = self._folding(self._folded, sessions.read(self.id, self.head, head))
        else:
            for start in range(len(self._began) * _BLOCK, head, _BLOCK):
                self._began += [record.at for record in sessions.log.read(self.id, start, start + 1)]
            records, self.head = sessions.log.read(self.id, self.head, head, [ev.UserMessage]), head
        prompts = (record.seq for record in records if isinstance(record.event, ev.UserMessage))
        self.prompts += [seq for seq in prompts if not gap_with(self.gaps, seq)]

    def prompts_to(self, seq: int) -> int:
        return bisect_right(self.prompts, seq)

    def message_beside(self, seq: int, step: int) -> int | None:
        """The nearest message after `seq`, or with a `step` of -1 before it."""
        after, to = (seq, self.head) if step > 0 else (0, min(seq - 1, self.head))
        for start, end in kept_spans(self.gaps, after, to)[::step]:
            for each in range(start + 1, end + 1)[::step]:
                if isinstance(self._record(each).event, ev.Message):
                    return each
        return None

    def prompt_beside(self, seq: int, step: int) -> int | None:
        index = self.prompts_to(seq) if step > 0 else self.prompts_to(seq - 1) - 1
        return self.prompts[index] if 0 <= index < len(self.prompts) else None

    def moment_of(self, message: int) -> ev.Record:
        """The last event that goes with the message: its usage, its calls starting, its turn ending."""
        last = self._record(message)
        for seq in range(message + 1, self.head + 1):
            if isinstance(last.event, ev.TurnEnded) or gap_with(self.gaps, seq):
                break
            if isinstance((record := self._record(seq)).event, _NEXT_MOMENT):
                break
            last = record
        return last

    def seq_by(self, time: int) -> int:
        """Of the last event up to then, or else of the first."""
        block = max(0, bisect_right(self._began, time) - 1)
        return max(1, block * _BLOCK + bisect_right(self._block(block), time, key=attrgetter("at")))

    def state_at(self, seq: int) -> Past:
        block, within = divmod(seq - 1, _BLOCK)
        state = pickle.loads(self._before(block))
        for record in self._block(block)[: within + 1]:
            apply(state, record)
        self._twins.lay(state)
        return Past.of(state)

    def _folding(self, state: SessionRuntime, records: Iterator[ev.Record]) -> Iterator[ev.Record]:
        for record in records:
            if not self.head % _BLOCK:
                self._saved.append(pickle.dumps(replace(state, messages=[])))
                self._began.append(record.at)
            apply(state, record)
            self.head = record.seq
            yield record

    def _state_before(self, block: int) -> bytes:
        if self._folded:
            return self._saved[block]
        return pickle.dumps(load_runtime(self._sessions.log, self.id, block * _BLOCK))

    def _record(self, seq: int) -> ev.Record:
        return self._block((seq - 1) // _BLOCK)[(seq - 1) % _BLOCK]

    def _read_block(self, block: int) -> list[ev.Record]:
        after = block * _BLOCK
        to = min(after + _BLOCK, self.head)
        if len(records := list(self._sessions.read(self.id, after, to))) != to - after:
            raise ZsxError("The session changed or went while it was read. Try again.")
        return records
