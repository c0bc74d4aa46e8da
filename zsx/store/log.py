"""The append-only log. Each session, each subagent and the lessons are a stream in it.

A watched session's stream holds only what the user did to it, such as renaming it.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast, get_args

import msgspec

from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.text import valid_data, valid_text
from zsx.store.database import Database

StreamKind = Literal["session", "subagent", "watched", "lessons"]
LESSONS = "lessons"
END = 1 << 62
_PAGE = 1000
_decoder: msgspec.json.Decoder[ev.StoredEvent] = msgspec.json.Decoder(ev.StoredEvent)


class MissingSessionError(UsageError):
    def __init__(self, session: str) -> None:
        super().__init__(f"Session {session} no longer exists. `zsx ls` lists the ones that do.")


class Stream(NamedTuple):
    id: str
    kind: StreamKind
    head: int
    owner: str | None


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Log:
    def __init__(self, path: Path) -> None:
        self.database = Database(path)

    def append(
        self, stream: str, events: Sequence[ev.StoredEvent], *, durable: bool = False
    ) -> list[ev.Record]:
        """Add all of the events or none. A session's stream must begin with SessionStarted."""
        encoded = [_encode(event) for event in events]
        at = now_ms()
        with self.database.transaction(durable=durable) as sql:
            if row := sql.execute("SELECT head FROM streams WHERE id = ?", (stream,)).fetchone():
                head = row[0]
                sql.execute("UPDATE streams SET head = ? WHERE id = ?", (head + len(events), stream))
            else:
                head = 0
                sql.execute(
                    "INSERT INTO streams VALUES (?, ?, ?, ?)",
                    (stream, *_origin(stream, events[0]), len(events)),
                )
            sql.executemany(
                "INSERT INTO events (stream, seq, at, type, body) VALUES (?, ?, ?, ?, ?)",
                [
                    (stream, seq, at, _tag(type(event)), body)
                    for seq, (event, body) in enumerate(encoded, head + 1)
                ],
            )
            if any(map(_ends_a_reply, events)):
                sql.execute("DELETE FROM partial_replies WHERE stream = ?", (stream,))
        return [ev.Record(stream, seq, at, event) for seq, (event, _) in enumerate(encoded, head + 1)]

    def add_streams(self, records: Iterable[ev.Record]) -> None:
        """Add whole new streams, with the records' own times: all of them or none.

        They wait in a file until the last has come, so that a slow source holds up no other writer.
        """
        import tempfile

        streams: dict[str, Stream] = {}
        with tempfile.TemporaryFile(dir=self.database.path.parent) as waiting:
            for record in records:
                event, body = _encode(cast(ev.StoredEvent, record.event))
                if (stream := streams.get(record.session)) is None:
                    kind, owner = _origin(record.session, event)
                    stream = Stream(record.session, kind, 0, owner)
                streams[stream.id] = stream._replace(head=record.seq)
                waiting.write(f"{stream.id} {record.seq} {record.at} {_tag(type(event))} ".encode())
                waiting.writelines((body, b"\n"))
            waiting.seek(0)
            rows = (line[:-1].split(b" ", 4) for line in waiting)
            with self.database.transaction(durable=True) as sql:
                sql.executemany(
                    "INSERT INTO streams (id, kind, head, owner) VALUES (?, ?, ?, ?)", streams.values()
                )
                sql.executemany(
                    "INSERT INTO events (stream, seq, at, type, body) VALUES (?, ?, ?, ?, ?)",
                    ((id.decode(), int(seq), int(at), tag.decode(), body) for id, seq, at, tag, body in rows),
                )

    def read(
        self, stream: str, after: int = 0, to: int = END, only: Collection[type[ev.Stored]] = ()
    ) -> Iterator[ev.Record]:
        """The records in (after, to], a page at a time, so that no long read holds the database."""
        of_type = f"type IN ({_tags(only)})" if only else "TRUE"
        while page := self._select(stream, after, to, of_type, "ASC", _PAGE):
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1].seq

    def messages_before(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self._select(session, 0, min(seq - 1, END), _IS_MESSAGE, "DESC", limit)[::-1]

    def messages_after(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self._select(session, seq, END, _IS_MESSAGE, "ASC", limit)

    def streams(self) -> list[Stream]:
        return [Stream(*row) for row in self.database.rows("SELECT id, kind, head, owner FROM streams")]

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
        return [_record(*row) for row in rows]

    def recent_prompts(self, limit: int) -> list[str]:
        """What the user typed last, in any session, newest first."""
        rows = self.database.rows(
            "SELECT stream, seq, at, body FROM events CROSS JOIN streams ON streams.id = stream"
            " WHERE type = 'user_message' AND kind = 'session' ORDER BY events.id DESC LIMIT ?",
            (limit,),
        )
        events = (_record(*row).event for row in rows)
        return list(dict.fromkeys(event.text for event in events if isinstance(event, ev.UserMessage)))

    def remove(self, session: str) -> None:
        """Delete a session with its subagents, for good."""
        family = "(SELECT id FROM streams WHERE id = :id OR owner = :id)"
        with self.database.transaction(durable=True) as sql:
            for table in ("events", "checkpoints", "partial_replies"):
                sql.execute(f"DELETE FROM {table} WHERE stream IN {family}", {"id": session})
            sql.execute("DELETE FROM drafts WHERE key IN (?, ?)", (session, f"comments:{session}"))
            sql.execute(f"DELETE FROM streams WHERE id IN {family}", {"id": session})

    def extend_partial_reply(self, stream: str, text: str) -> None:
        """Keep streamed text until its message is logged, so that a crash does not take it."""
        with self.database.transaction() as sql:
            sql.execute("INSERT INTO partial_replies VALUES (?, ?)", (stream, valid_text(text)))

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
                sql.execute("INSERT INTO drafts VALUES (?, ?)", (valid_text(key), valid_text(text)))

    def close(self) -> None:
        self.database.close()

    def _select(
        self, stream: str, after: int, to: int, of_type: str, order: str, limit: int
    ) -> list[ev.Record]:
        rows = self.database.rows(
            f"SELECT seq, at, body FROM events WHERE stream = ? AND seq > ? AND seq <= ? AND {of_type}"
            f" ORDER BY seq {order} LIMIT ?",
            (stream, after, to, limit),
        )
        return [_record(stream, *row) for row in rows]


def _ends_a_reply(event: ev.StoredEvent) -> bool:
    if isinstance(event, ev.LimitReached):
        return event.subagent is None
    return isinstance(event, ev.AssistantMessage | ev.RetryScheduled | ev.TurnEnded)


def _tag(kind: type[ev.Stored]) -> str:
    return str(kind.__struct_config__.tag)


def _tags(kinds: Collection[type[ev.Stored]]) -> str:
    return ", ".join(f"'{_tag(kind)}'" for kind in kinds)


# Said by exclusion, because an event of a type that this zsx does not know is shown as a warning.
_IS_MESSAGE = f"type NOT IN ({_tags(set(get_args(ev.StoredEvent)) - set(get_args(ev.Message)))})"


def _origin(stream: str, first: ev.StoredEvent) -> tuple[StreamKind, str | None]:
    if stream == LESSONS:
        return "lessons", None
    if not isinstance(first, ev.SessionStarted):
        raise MissingSessionError(stream)
    if first.kind == "watched":
        return "watched", None
    return ("subagent" if first.owner else "session"), first.owner


def _encode(event: ev.StoredEvent) -> tuple[ev.StoredEvent, bytes]:
    """The event as it will be read back, and its bytes."""
    try:
        return event, msgspec.json.encode(event)
    except UnicodeEncodeError:
        body = msgspec.json.encode(valid_data(msgspec.to_builtins(event)))
        return _decoder.decode(body), body


def _record(stream: str, seq: int, at: int, body: bytes) -> ev.Record:
    try:
        return ev.Record(stream, seq, at, _decoder.decode(body))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        problem = f"Event {seq} cannot be read ({error}). It is damaged, or a newer zsx wrote it."
        return ev.Record(stream, seq, at, ev.SystemNote("warning", problem))
