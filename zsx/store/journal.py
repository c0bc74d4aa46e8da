"""Writing to one session: each event is logged, then folded, then published."""

import os
from collections.abc import Callable, Mapping, Sequence

from zsx.core import events as ev
from zsx.core.fold import apply
from zsx.store.checkpoints import CHECKPOINT_EVERY, load_runtime, save_checkpoint
from zsx.store.database import PassingError
from zsx.store.log import Log, now_ms

Publish = Callable[[ev.Record], None]
# A snapshot holds every job and subagent. With hundreds, it costs more than replaying a short turn.
_LISTED_PER_EVENT = 20


def new_id(prefix: str = "") -> str:
    return prefix + os.urandom(6).hex()


class Journal:
    def __init__(self, log: Log, session: str, publish: Publish) -> None:
        self.log = log
        self.publish = publish
        self.is_on_screen: Callable[[], bool] = lambda: True
        self.state = load_runtime(log, session)
        self._checkpointed = self.state.seq

    def record(
        self,
        *events: ev.StoredEvent,
        durable: bool = False,
        contents: Mapping[str, bytes] | None = None,
        times: Sequence[int] = (),
    ) -> None:
        state = self.state
        while True:
            try:
                records = self.log.append(state.id, events, durable=durable, contents=contents, times=times)
                break
            except PassingError as obstacle:
                if not self.log.database.wait_out(obstacle):
                    raise
        if records[0].seq > state.seq + 1:  # someone else renamed the session, or marked it read
            records[:0] = self.log.read(state.id, state.seq, records[0].seq - 1)
        for record in records:
            apply(state, record)
            self.publish(record)
        unsaved, listed = state.seq - self._checkpointed, len(state.jobs) + len(state.subagents)
        is_worth_it = isinstance(events[-1], ev.TurnEnded) and unsaved >= listed // _LISTED_PER_EVENT
        if is_worth_it or unsaved >= CHECKPOINT_EVERY:
            save_checkpoint(self.log, state)
            self._checkpointed = state.seq

    def show(self, event: ev.TransientEvent) -> None:
        record = ev.Record(self.state.id, self.state.seq, now_ms(), event)
        apply(self.state, record)
        self.publish(record)
