"""When a driven session's twins spent what they did, which its own log does not say."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.fold import RULES
from zsx.core.runtime import SessionRuntime
from zsx.core.usage import Spend
from zsx.sessions.twins.overlay import cover
from zsx.sessions.twins.pairing import Share

if TYPE_CHECKING:
    from zsx.sessions.host import Sessions


class TwinsPast:
    """It reads only what is new since the last call."""

    def __init__(self) -> None:
        self.requests: list[ev.Record] = []  # oldest first
        self._now = SessionRuntime("")
        self._heads: dict[tuple[str, int], int] = {}  # by thread and epoch
        self._requests: dict[tuple[str, int], list[ev.Record]] = defaultdict(list)

    def extend(self, sessions: "Sessions", now: SessionRuntime, *, subagents: bool = True) -> "TwinsPast":
        self._now, self.requests = replace(now), []
        threads = [*now.twins, *(now.subagents if subagents and now.twins else ())]
        for thread, epoch, head in sessions.watched.heads(threads) if threads else ():
            key, subagent = (thread, epoch), None if thread in now.twins else thread
            if (after := self._heads.get(key, 0)) < head:
                _gather(self._requests[key], sessions.watched.read(thread, after, head), subagent)
                self._heads[key] = head
            self.requests += self._requests[key]
        self.requests.sort(key=attrgetter("at"))
        return self

    def lay(self, then: SessionRuntime) -> None:
        """The twins as they stood at its last event."""
        if (overlay := self._now.overlay) is None:
            return
        time, twin = then.updated_at, SessionRuntime("", native_id=then.native_id)
        for id, subagent in self._now.subagents.items():
            if subagent.started_at <= time:
                twin.subagents[id] = subagent = replace(subagent, usage=Spend())
                if (subagent.ended_at or 0) > time:
                    subagent.status, subagent.ended_at = "running", None
        for id, job in self._now.jobs.items():
            if job.started_at <= time:
                ran = replace(job, running=True, exit_code=None, killed=False, ended_at=None)
                twin.jobs[id] = ran if (job.ended_at or 0) > time else job
        for record in self.requests:
            if record.at <= time and isinstance(usage := record.event, ev.UsageRecorded):
                RULES[ev.UsageRecorded](twin, usage, record.at)
                twin.model = twin.model if usage.subagent else usage.model
        cover(then, Share(overlay.twins, overlay.superseded_by), [twin])


def with_usage(
    sessions: "Sessions", state: SessionRuntime, records: Iterable[ev.Record], after: int = 0
) -> Iterator[ev.Record]:
    """A session's records from `after` on, with its twins' main requests in place of its own."""
    if state.overlay is None:
        yield from records
        return
    since = next(sessions.log.read(state.id, after - 1, after)).at if after else -1
    requests = TwinsPast().extend(sessions, state, subagents=False).requests
    due = deque(each for each in requests if each.at > since)
    for record in records:
        if isinstance(record.event, ev.Message | ev.TurnStarted | ev.TurnEnded):
            while due and due[0].at < record.at + isinstance(record.event, ev.TurnEnded):
                yield replace(due.popleft(), seq=record.seq - 1)
        if not isinstance(record.event, ev.UsageRecorded):
            yield record
    yield from (replace(each, seq=state.seq) for each in due)


def _gather(requests: list[ev.Record], records: Iterable[ev.Record], subagent: str | None) -> None:
    for record in records:
        if isinstance(usage := record.event, ev.UsageRecorded):
            requests.append(replace(record, event=replace(usage, subagent=subagent or usage.subagent)))
        elif isinstance(record.event, ev.HistoryInherited):
            requests.clear()
