"""The quick pass: what was spent, with a request that several files hold counted in the earliest."""

from collections import Counter
from collections.abc import Collection, Iterable

from msgspec.structs import astuple, replace

from zsx.core import events as ev
from zsx.core.fold import apply
from zsx.core.runtime import SessionRuntime
from zsx.core.text import valid_text
from zsx.core.usage import SLOT_MS, Spend
from zsx.sessions.watching.cursors import Visit, file_id
from zsx.sources.scribe import digest
from zsx.store.checkpoints import load_runtime
from zsx.store.index import Claimant, Index, Spender, SpendRow
from zsx.store.index_writer import IndexWriter, writing
from zsx.store.log import Log

NATIVE = "zsx"
_PAGE = 4 << 20
_IMPORTED = 2


class Sums:
    def __init__(self) -> None:
        self.requests: dict[int, int] = {}
        self._spend: dict[tuple[str, int, str, bool], Spend] = {}
        self._incomplete: set[tuple[str, int, str, bool]] = set()

    def add(self, record: ev.Record, usage: ev.UsageRecorded) -> None:
        key = (record.session, record.at - record.at % SLOT_MS, usage.model, usage.subagent is not None)
        if (spend := self._spend.get(key)) is None:
            spend = self._spend[key] = Spend()
        if usage.incomplete:
            self._incomplete.add(key)
        if usage.is_counted:
            spend.add(usage.tokens, usage.cost_ticks, 0, usage.is_more)
        if usage.request and not usage.is_more:
            self.requests[digest(usage.request)] = record.at

    def rows(self) -> list[SpendRow]:
        return [
            SpendRow(*key, key in self._incomplete, *astuple(spend)[:-1])
            for key, spend in self._spend.items()
        ]


class Tally:
    def __init__(self, visit: Visit) -> None:
        self.visit, self._sums = visit, Sums()
        for page in visit.open().pages(_PAGE):
            for record in page:
                if type(event := record.event) is ev.UsageRecorded:
                    self._sums.add(record, event)
        visit.close()

    def save(self, writer: IndexWriter) -> set[int]:
        """Gives the files whose share of some request may have changed."""
        visit, threads = self.visit, self.visit.reading.threads(silent_too=True)
        disputed = writer.drop_claims(visit.file) if visit.drops_claims else set()
        if visit.drops_claims and visit.progress.foreign:
            writer.set_foreign(visit.file, ())
        visit.save(writer)
        id_of = visit.reading.scribe.id_of
        spenders = [Spender(t.id, id_of(t.owner) if t.owner else None, valid_text(t.cwd)) for t in threads]
        writer.add_spend(visit.file, spenders, self._sums.rows())
        standing = int(all(thread.owner for thread in threads))
        begun_at = min((t.begun_at or t.started_at for t in threads if t.begun_at or t.seq), default=0)
        claimant = Claimant(standing, begun_at, visit.found.transcript.modified)
        if visit.old and not visit.drops_claims and visit.progress.foreign:
            # Without its foreign requests it seems to begin later, which must not sway the next decision.
            claimant = writer.index.claimant(visit.file)._replace(modified=claimant.modified)
        return disputed | _claim(writer, visit.file, claimant, self._sums.requests)


def _claim(writer: IndexWriter, file: int, claimant: Claimant, requests: dict[int, int]) -> set[int]:
    rivals = writer.index.claimants(requests) - {file} if requests else set()
    writer.claim(file, claimant, requests)
    # Its first request of its own may settle which of two look-alikes is the copy.
    return {file} if rivals or (requests and writer.index.has_rivals(file)) else set()


def settle(writer: IndexWriter, disputed: Collection[int]) -> set[int]:
    """Give each shared request to one file. Returns the files that must be read again."""
    index, changed = writer.index, set()
    held = _connected(index, disputed)
    holders = Counter(request for requests in held.values() for request in requests)

    def rank(file: int) -> tuple[int, ...]:
        """A copy keeps the times of what it copied, so the original is the first to go its own way."""
        standing, begun_at, modified = index.claimant(file)
        own = [at for request, at in held[file].items() if holders[request] == 1]
        return standing, begun_at, min(own, default=0), max(held[file].values(), default=0), modified, file

    taken: set[int] = set()
    for file in sorted(held, key=rank):
        writer.set_has_rivals(file, any(holders[request] > 1 for request in held[file]))
        if (foreign := taken.intersection(held[file])) != index.progress(file, "tally").foreign:
            writer.set_foreign(file, foreign)
            changed.add(file)
        taken.update(held[file])
    return changed


def _connected(index: Index, files: Iterable[int]) -> dict[int, dict[int, int]]:
    held: dict[int, dict[int, int]] = {}
    waiting = {file for file in files if index.file(file)}
    while waiting:
        file = waiting.pop()
        held[file] = index.requests(file)
        waiting |= index.claimants(held[file]) - held.keys()
    return held


def tally_log(index: Index, log: Log) -> None:
    """zsx's own sessions. Each is a file to the index, and its stamp is the last seq that was read."""
    heads = {stream.id: str(stream.head) for stream in log.streams() if stream.kind == "session"}
    while True:
        known = {row.path: row for row in index.files_of(NATIVE)}
        gone = [row.id for session, row in known.items() if session not in heads]
        due = [
            session for session, head in heads.items() if session not in known or known[session].tally != head
        ]
        if not gone and not due:
            return
        with writing(index) as writer:
            disputed: set[int] = set()
            for file in gone:
                disputed |= writer.drop_claims(file)
                writer.drop_file(file)
            for session in due:
                disputed |= _tally_session(writer, log, session, int(heads[session]))
            if not settle(writer, disputed):
                return


def _tally_session(writer: IndexWriter, log: Log, session: str, head: int) -> set[int]:
    file = file_id((NATIVE, session, ""))
    progress = writer.index.progress(file, "tally")
    writer.take_turn(file, progress.revision, NATIVE, session, "")
    after = int(progress.stamp or 0)
    if not 0 < after <= head:
        writer.restart(file, "tally")
        after = 0
    sums = Sums()
    for record in log.read(session, after, head, (ev.HistoryInherited, ev.UsageRecorded)):
        match record.event:
            case ev.HistoryInherited():
                writer.restart(file, "tally")
                sums = Sums()
            case ev.UsageRecorded() as usage:
                if not (usage := _judged(session, usage, progress.foreign)).is_copy:
                    sums.add(record, usage)
    start = load_runtime(log, session, 1)
    writer.add_spend(file, [Spender(session, None, start.cwd)], sums.rows())
    writer.advance(file, "tally", str(head), b"", ())
    claimant = Claimant(_IMPORTED if start.parent else 0, start.started_at, 0)
    return _claim(writer, file, claimant, sums.requests)


def request_of(thread: str, usage: ev.UsageRecorded) -> str:
    """One that was logged without a name gets the same from a subagent's record and from its owner's."""
    figures = (usage.subagent or thread, *astuple(usage.tokens), usage.api_ms)
    return usage.request or " ".join([NATIVE, *map(str, figures)])


def _judged(session: str, usage: ev.UsageRecorded, foreign: Collection[int]) -> ev.UsageRecorded:
    """Whether it is a copy can change after an import: the original may come later, or go."""
    request = request_of(session, usage)
    return replace(usage, request=request, is_copy=digest(request) in foreign)


def recount(index: Index, log: Log, imports: Iterable[SessionRuntime]) -> None:
    """Leave each of these sessions with the usage that no other holds now."""
    tally_log(index, log)
    for state in imports:
        foreign = index.progress(file_id((NATIVE, state.id, "")), "tally").foreign
        counted = SessionRuntime(state.id)
        kinds = (ev.HistoryInherited, ev.UsageRecorded, ev.SubagentUpdated)
        for record in log.read(state.id, to=state.seq, only=kinds):
            if isinstance(record.event, ev.UsageRecorded):
                record = replace(record, event=_judged(state.id, record.event, foreign))
            apply(counted, record)
        state.usage, state.subagents = counted.usage, counted.subagents
