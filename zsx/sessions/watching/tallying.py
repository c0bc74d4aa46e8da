"""The quick pass: what was spent, with a request that several files hold counted in the earliest."""

from collections import Counter
from collections.abc import Collection, Iterable

from msgspec.structs import astuple, replace

from zsx.core import events as ev
from zsx.core.driven import NATIVE
from zsx.core.fold import apply
from zsx.core.projects import project_of
from zsx.core.runtime import SessionRuntime
from zsx.core.text import valid_text
from zsx.sessions.watching.cursors import Visit, file_id
from zsx.sources.sums import Sums, digest
from zsx.store.checkpoints import load_runtime
from zsx.store.index import Claimant, Index, Spender, SpendRow
from zsx.store.index_writer import IndexWriter, writing
from zsx.store.log import Log

_SECOND_HAND = 2
_MOVED = 1  # kept as seen in a session whose log no longer says rightly which requests are copies


class Tally:
    def __init__(self, visit: Visit) -> None:
        self.visit, self._sums = visit, visit.open().sum_up()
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
        writer.add_spend(visit.file, spenders, _rows(self._sums))
        standing = int(all(thread.owner for thread in threads))
        begun_at = min((t.begun_at or t.started_at for t in threads if t.begun_at or t.seq), default=0)
        claimant = Claimant(standing, begun_at, visit.found.transcript.modified)
        if visit.old and not visit.drops_claims and visit.progress.foreign:
            # Without its foreign requests it seems to begin later, which must not sway the next decision.
            claimant = writer.index.claimant(visit.file)._replace(modified=claimant.modified)
        return disputed | _claim(writer, visit.file, claimant, self._sums.requests)


def _rows(sums: Sums) -> list[SpendRow]:
    return [
        SpendRow(*slot, slot in sums.incomplete, *astuple(spend)[:-1]) for slot, spend in sums.spend.items()
    ]


def _claim(writer: IndexWriter, file: int, claimant: Claimant, requests: dict[int, int]) -> set[int]:
    rivals = writer.claim(file, claimant, requests) and writer.index.claimants(requests) - {file}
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
    after = max(after, base := log.spans(session)[-1].after)  # what a fork shares counts in its parent
    sums, has_moved = Sums(), False
    for record in log.read(session, after, head, (ev.HistoryInherited, ev.UsageRecorded)):
        match record.event:
            case ev.HistoryInherited():
                writer.restart(file, "tally")
                sums = Sums()
            case ev.UsageRecorded() as logged:
                usage = _judged(session, logged, progress.foreign)
                has_moved |= usage.is_copy != logged.is_copy
                if not usage.is_copy:
                    sums.add(record, usage)
    start = load_runtime(log, session, base + 1)
    writer.add_spend(file, [Spender(session, None, project_of(start))], _rows(sums))
    writer.advance(file, "tally", str(head), b"", [_MOVED] if has_moved else ())
    gives_way = start.is_driven or (start.parent and not base)  # to its twin, or to its original
    claimant = Claimant(_SECOND_HAND if gives_way else 0, start.started_at, 0)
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
        if _MOVED not in index.seen(file := file_id((NATIVE, state.id, "")), "tally"):
            continue
        foreign = index.progress(file, "tally").foreign
        counted = SessionRuntime(state.id)
        kinds = (ev.HistoryInherited, ev.UsageRecorded, ev.SubagentUpdated)
        for record in log.read(state.id, to=state.seq, only=kinds):
            if isinstance(record.event, ev.UsageRecorded):
                record = replace(record, event=_judged(state.id, record.event, foreign))
            apply(counted, record)
        state.usage, state.subagents = counted.usage, counted.subagents
