"""The append-only log. Each session, each subagent and the lessons are a stream in it.

A watched session's stream holds only what the user did to it, such as renaming it.
"""

import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, repeat
from pathlib import Path
from typing import Literal, NamedTuple, cast, get_args

import msgspec

from zsx.core import events as ev
from zsx.core.errors import Refusal, UsageError
from zsx.core.gaps import kept_spans
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line, storable, valid_text
from zsx.store import blobs, codec, lineage
from zsx.store.log_database import LogDatabase

StreamKind = Literal["session", "subagent", "watched", "lessons"]
LESSONS = "lessons"
END = 1 << 62
_PAGE = 250  # a larger one falls out of the processor's cache between being read and being folded


class MissingSessionError(UsageError):
    def __init__(self, session: str) -> None:
        super().__init__(f"Session {session} no longer exists. `zsx ls` lists the ones that do.")


class Stream(NamedTuple):
    id: str
    kind: StreamKind
    head: int
    owner: str | None
    parent: str | None = None  # of a fork
    base: int = 0  # the last seq that is its parent's


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Log:
    def __init__(self, path: Path) -> None:
        self.database = LogDatabase(path)
        self._lineages: dict[str, list[lineage.Span]] = {}

    def append(
        self,
        stream: str,
        events: Sequence[ev.StoredEvent],
        *,
        durable: bool = False,
        contents: Mapping[str, bytes] | None = None,
        key: str | None = None,
        if_head: int | None = None,
        times: Sequence[int] = (),
    ) -> list[ev.Record]:
        """Add all of the events or none. A session's stream must begin with SessionStarted.

        `contents` are kept as blobs, by digest. A `key` that was used for the same events adds nothing, and
        gives their records again. With `if_head`, it is refused unless the stream still ends there.
        `times` date events that happened earlier.
        """
        events, images = blobs.taken_out(events)
        encoded = [codec.encoded(event) for event in events]
        packed = blobs.packed({**images, **(contents or {})})
        with self.database.transaction(durable=durable) as sql:
            head = _head(sql, stream)
            if key is not None and (first := _first_use(sql, stream, key, encoded, head + 1)):
                return list(self.read(stream, first - 1, first - 1 + len(events)))
            if if_head is not None and head != if_head:
                raise Refusal("The session has gone on meanwhile, so nothing was changed. Try again.")
            if not head:
                origin = (stream, *kind_and_owner(stream, events[0]))
                sql.execute("INSERT INTO streams (id, kind, owner, head) VALUES (?, ?, ?, 0)", origin)
            blobs.put(sql, stream, head + 1, packed)
            if any(map(_ends_a_reply, events)):
                sql.execute("DELETE FROM partial_replies WHERE stream = ?", (stream,))
            return _insert(sql, stream, head, encoded, times)

    def fork(self, parent: str, at: int, fork: str, events: Sequence[ev.StoredEvent] = ()) -> None:
        """Start a session that shares the parent's events up to `at`, and goes on with `events`."""
        encoded = [codec.encoded(event) for event in (ev.Forked(parent), ev.HistoryInherited(), *events)]
        with self.database.transaction() as sql:
            if not (head := _head(sql, parent)):
                raise MissingSessionError(parent)
            if not 1 <= at <= head:
                raise UsageError(
                    f"Session {parent} has events 1 to {head}. `zsx log {parent[:8]}` lists them."
                )
            sql.execute("INSERT INTO streams VALUES (?, 'session', NULL, ?, ?, ?)", (fork, at, parent, at))
            _insert(sql, fork, at, encoded)

    def spans(self, stream: str) -> list[lineage.Span]:
        """Where the stream's events are kept, oldest first. The last is the stream's own."""
        if stream not in self._lineages:
            if not (spans := lineage.spans(self.database, stream, END)):
                return [lineage.Span(stream, 0, END)]
            self._lineages[stream] = spans
        return self._lineages[stream]

    def keeper(self, stream: str, seq: int) -> str:
        """The stream, or the ancestor whose rows hold that event of it."""
        return next(span.stream for span in self.spans(stream) if seq <= span.to)

    def blob(self, digest: str) -> bytes | None:
        return blobs.get(self.database, digest)

    def add_streams(self, records: Iterable[ev.Record]) -> None:
        """Add whole new streams, with the records' own times: all of them or none.

        They wait in a file until the last has come, so that a slow source holds up no other writer.
        """
        import tempfile

        streams: dict[str, Stream] = {}
        with tempfile.TemporaryFile(dir=self.database.path.parent) as waiting:
            for record in records:
                event, body = codec.encoded(cast(ev.StoredEvent, record.event))
                if (stream := streams.get(record.session)) is None:
                    kind, owner = kind_and_owner(record.session, event)
                    stream = Stream(record.session, kind, 0, owner)
                streams[stream.id] = stream._replace(head=record.seq)
                waiting.write(f"{stream.id} {record.seq} {record.at} {codec.tag(type(event))} ".encode())
                waiting.writelines((body, b"\n"))
            waiting.seek(0)
            rows = (line[:-1].split(b" ", 4) for line in waiting)
            with self.database.transaction(durable=True) as sql:
                sql.executemany(
                    "INSERT INTO streams (id, kind, head, owner, parent, base) VALUES (?, ?, ?, ?, ?, ?)",
                    streams.values(),
                )
                sql.executemany(
                    "INSERT INTO events (stream, seq, at, type, body) VALUES (?, ?, ?, ?, ?)",
                    ((id.decode(), int(seq), int(at), tag.decode(), body) for id, seq, at, tag, body in rows),
                )

    def read(
        self, stream: str, after: int = 0, to: int = END, only: Collection[type[ev.Stored]] = ()
    ) -> Iterator[ev.Record]:
        """The records in (after, to], a page at a time, so that no long read holds the database."""
        of_type = f"type IN ({codec.tags(only)})" if only else "TRUE"
        return chain.from_iterable(self._pages(stream, after, to, of_type))

    def read_kept(
        self, state: SessionRuntime, after: int = 0, only: Collection[type[ev.Stored]] = ()
    ) -> Iterator[ev.Record]:
        """Up to this state, and without what was rewound."""
        spans = kept_spans(state.gaps, after, state.seq)
        return chain.from_iterable(self.read(state.id, *span, only) for span in spans)

    def messages_before(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self._select(session, 0, min(seq - 1, END), _IS_MESSAGE, "DESC", limit)

    def messages_after(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self._select(session, seq, END, _IS_MESSAGE, "ASC", limit)

    def streams(self) -> list[Stream]:
        query = "SELECT id, kind, head, owner, parent, base FROM streams WHERE kind != 'removed'"
        return [Stream(*row) for row in self.database.rows(query)]

    def owner(self, subagent: str) -> str | None:
        """A subagent outlives its session in a fork that has its report."""
        rows = self.database.rows("SELECT owner FROM streams WHERE id = ?", (subagent,))
        return rows[0][0] if rows else None

    def holds(self, session: str) -> bool:
        query = "SELECT 1 FROM streams WHERE id = ? AND kind IN ('session', 'subagent')"
        return bool(self.database.rows(query, (session,)))

    def ids_starting_with(self, prefix: str) -> list[str]:
        rows = self.database.rows(
            "SELECT id FROM streams WHERE kind IN ('session', 'subagent') AND substr(id, 1, ?) = ? ORDER BY id",
            (len(prefix), valid_text(prefix)),
        )
        return [stream for (stream,) in rows]

    def marks(self, sessions: Collection[str]) -> list[ev.Record]:
        """The latest event of each type that the user has added to these watched sessions."""
        rows = self.database.rows(
            "SELECT stream, max(seq), at, body FROM streams CROSS JOIN events ON stream = streams.id"
            " WHERE kind = 'watched' AND streams.id IN (SELECT value FROM json_each(?)) GROUP BY stream, type",
            (msgspec.json.encode(list(sessions)).decode(),),
        )
        return [codec.record(*row) for row in rows]

    def recent_prompts(self, limit: int) -> list[str]:
        """What the user typed last, in any session, newest first."""
        rows = self.database.rows(
            "SELECT stream, seq, at, body FROM events CROSS JOIN streams ON streams.id = stream"
            " WHERE type = 'user_message' AND kind = 'session' ORDER BY events.id DESC LIMIT ?",
            (limit,),
        )
        events = (codec.record(*row).event for row in rows)
        return list(dict.fromkeys(event.text for event in events if isinstance(event, ev.UserMessage)))

    def remove(self, session: str) -> None:
        """Delete a session with its subagents, for good, but for what its forks share with it."""
        with self.database.transaction(durable=True) as sql:
            sql.execute("DELETE FROM drafts WHERE key IN (?, ?)", (session, f"comments:{session}"))
            lineage.remove(sql, session)

    def extend_partial_reply(self, stream: str, text: str) -> None:
        """Keep streamed text until its message is logged, so that a crash does not take it."""
        with self.database.transaction() as sql:
            sql.execute("INSERT INTO partial_replies VALUES (?, ?)", (stream, storable(text)))

    def partial_reply(self, stream: str) -> str:
        rows = self.database.rows(
            "SELECT text FROM partial_replies WHERE stream = ? ORDER BY rowid", (stream,)
        )
        return "".join(text for (text,) in rows)

    def drafts(self) -> dict[str, str]:
        return dict(self.database.rows("SELECT key, text FROM drafts"))

    def save_draft(self, key: str, text: str) -> None:
        with self.database.transaction() as sql:
            sql.execute("DELETE FROM drafts WHERE key = ?", (valid_text(key),))
            if text:
                sql.execute("INSERT INTO drafts VALUES (?, ?)", (valid_text(key), storable(text)))

    def close(self) -> None:
        self.database.close()

    def _pages(self, stream: str, after: int, to: int, of_type: str) -> Iterator[list[ev.Record]]:
        while page := self._select(stream, after, to, of_type, "ASC", _PAGE):
            yield page
            if len(page) < _PAGE:
                return
            after = page[-1].seq

    def _select(
        self, stream: str, after: int, to: int, of_type: str, order: str, limit: int
    ) -> list[ev.Record]:
        """The first or the last few, by `order`. Either way they are given oldest first."""
        found: list[ev.Record] = []
        query = (
            f"SELECT seq, at, body FROM events WHERE stream = ? AND seq > ? AND seq <= ? AND {of_type}"
            f" ORDER BY seq {order} LIMIT ?"
        )
        for span in self.spans(stream)[:: 1 if order == "ASC" else -1]:
            if len(found) < limit and (first := max(after, span.after)) < (last := min(to, span.to)):
                page = self._page(stream, query, (span.stream, first, last, limit - len(found)))
                found = found + page if order == "ASC" else page + found
        return found

    def _page(self, stream: str, query: str, parameters: Sequence[object]) -> list[ev.Record]:
        ((seqs, times, bodies),) = self.database.rows(
            f"SELECT group_concat(seq), group_concat(at), CAST(group_concat(body) AS BLOB) FROM ({query})",
            parameters,
        )
        if seqs is None:
            return []
        page = codec.joined_records(stream, seqs, times, bodies or b"")
        return page or codec.records(stream, sorted(self.database.rows(query, parameters)))


_Encoded = list[tuple[ev.StoredEvent, bytes]]


def _head(sql: sqlite3.Connection, stream: str) -> int:
    row = sql.execute("SELECT head, kind FROM streams WHERE id = ?", (stream,)).fetchone()
    if row and row[1] == "removed":
        raise MissingSessionError(stream)
    return int(row[0]) if row else 0


def _insert(
    sql: sqlite3.Connection, stream: str, head: int, encoded: _Encoded, times: Sequence[int] = ()
) -> list[ev.Record]:
    numbered = list(zip(count(head + 1), times or repeat(now_ms()), encoded, strict=False))
    sql.execute("UPDATE streams SET head = ? WHERE id = ?", (head + len(encoded), stream))
    sql.executemany(
        "INSERT INTO events (stream, seq, at, type, body) VALUES (?, ?, ?, ?, ?)",
        [(stream, seq, at, codec.tag(type(event)), body) for seq, at, (event, body) in numbered],
    )
    return [ev.Record(stream, seq, at, event) for seq, at, (event, _) in numbered]


def _first_use(sql: sqlite3.Connection, stream: str, key: str, encoded: _Encoded, seq: int) -> int | None:
    """The seq at which the key was used before. If it was not, it is now."""
    from hashlib import sha256

    name, digest = (stream, valid_text(key)), sha256(b"\n".join(body for _, body in encoded)).digest()
    row = sql.execute("SELECT seq, digest FROM append_keys WHERE stream = ? AND key = ?", name).fetchone()
    if row is None:
        sql.execute("INSERT INTO append_keys VALUES (?, ?, ?, ?)", (*name, digest, seq))
        return None
    if row[1] != digest:
        raise UsageError(f'The key "{one_line(key, 60)}" was used for something else. Give a new one.')
    return int(row[0])


def _ends_a_reply(event: ev.StoredEvent) -> bool:
    if isinstance(event, ev.LimitReached):
        return event.subagent is None
    return isinstance(event, ev.AssistantMessage | ev.RetryScheduled | ev.TurnEnded)


# Said by exclusion, because an event of a type that this zsx does not know is shown as a warning.
_IS_MESSAGE = f"type NOT IN ({codec.tags(set(get_args(ev.StoredEvent)) - set(get_args(ev.Message)))})"


def kind_and_owner(stream: str, first: ev.StoredEvent) -> tuple[StreamKind, str | None]:
    if stream == LESSONS:
        return "lessons", None
    if not isinstance(first, ev.SessionStarted):
        raise MissingSessionError(stream)
    if first.kind == "watched":
        return "watched", None
    return ("subagent" if first.owner else "session"), first.owner
