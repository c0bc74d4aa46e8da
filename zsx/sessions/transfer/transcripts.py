"""Another agent's transcript, with the files that belong with it, as a story."""

from pathlib import Path

from zsx.core import events as ev
from zsx.core.values import SubagentStatus
from zsx.sessions.transfer.spool import Losses, Spool
from zsx.sessions.transfer.story import Story, Strand
from zsx.sessions.watching.listing import reason
from zsx.sources.reading import Reading
from zsx.sources.scribe import Prices, Thread
from zsx.sources.source import Source, Transcript
from zsx.sources.sums import digest

_PAGE = 1 << 20


class Reader:
    def __init__(self, source: Source, prices: Prices, spool: Spool, losses: Losses) -> None:
        self._source, self._prices, self._spool, self._losses = source, prices, spool, losses
        self._threads: dict[str, Thread] = {}
        self._asides: list[Thread] = []
        self._said: dict[str, ev.SubagentUpdated] = {}  # what their owners know of subagents
        self._requests: set[int] = set()

    def story(self, name: str, transcripts: list[Transcript]) -> Story | None:
        """None if the first holds no conversation. One of the others that cannot be read is left out."""
        first, *others = transcripts
        self._read(name, first)
        if (main := min(self._threads.values(), key=lambda thread: bool(thread.owner), default=None)) is None:
            return None
        for transcript in others:
            own_name = name if transcript.path == first.path else transcript.path
            try:
                self._read(own_name, transcript)
            except Exception as error:  # a plug-in's too
                self._losses.add(own_name, None, reason(error))
        for aside in self._asides:
            if thread := self._threads.get(aside.id):
                thread.take_in(aside)
        ids = dict.fromkeys([*self._threads, *self._said])
        subagents = [self._subagent(id) for id in ids if id != main.id]
        strand = Strand(main.id, main.title, main.model, self._spool.reader(main.id))
        return Story(strand, subagents, self._source.name, main.native_id or None, main.cwd)

    def _read(self, name: str, transcript: Transcript) -> None:
        reading = Reading(self._source, transcript, self._prices, foreign=frozenset(self._requests))
        for page in reading.pages(_PAGE):
            for record in page:
                match event := record.event:
                    case ev.SubagentUpdated(id):
                        known = self._said.get(id)
                        name_and_role = known if known and not event.name else event
                        self._said[id] = ev.SubagentUpdated(
                            id, name_and_role.name, event.status, name_and_role.role
                        )
                    case ev.UsageRecorded(request=str(request)):
                        self._requests.add(digest(request))
                self._spool.add(record.session, record.at, event)
        for thread in reading.threads():
            if thread.is_aside:
                self._asides.append(thread)
            else:
                self._threads.setdefault(thread.id, thread)
        for problem in reading.problems:
            self._losses.add(name, problem.line, problem.reason)
        self._losses.skipped += reading.skipped - len(reading.problems)
        if not transcript.whole:
            with Path(transcript.path).open("rb") as file:
                self._losses.check_tail(name, file, reading.position, reading.line)

    def _subagent(self, id: str) -> Strand:
        thread, said = self._threads.get(id) or Thread(), self._said.get(id)
        status: SubagentStatus = said.status if said else "running"
        if status == "running" and thread.finished and thread.in_turn:
            status = "done"
        role = said.role if said and thread.role == "general" else thread.role
        title = thread.title or (said.name if said else "")
        return Strand(id, title, thread.model, self._spool.reader(id), role, status)
