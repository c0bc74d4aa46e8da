"""Which chat thread is which session, the messages that came from it, and how much was posted to it."""

from typing import Literal, NamedTuple

from zsx.core.keys import bytes_without_keys
from zsx.store.database import Database

Scope = Literal["thread", "chat"]


class Thread(NamedTuple):
    id: int
    app: str
    chat: str
    scope: Scope
    anchor: str
    root: str  # the message that it hangs from; none if it is a whole chat
    thread: str  # the service's id for it, once that is known
    session: str | None = None  # that its messages go to


class Asker(NamedTuple):
    message: str
    sender: str


class Outlet(NamedTuple):
    """A session's events up to `cursor` have been posted to the thread."""

    thread: int
    cursor: int
    progress: bytes


class Chats:
    def __init__(self, database: Database) -> None:
        self._database = database

    def thread(self, id: int) -> Thread:
        return Thread(*self._database.rows("SELECT * FROM chat_threads WHERE id = ?", (id,))[0])

    def find(self, wanted: Thread) -> Thread | None:
        """By its anchor, or else by the service's id."""
        rows = self._database.rows(
            "SELECT * FROM chat_threads WHERE app = ? AND chat = ? AND scope = ?"
            " AND (anchor = ? OR thread = nullif(?, '')) ORDER BY anchor != ? LIMIT 1",
            (wanted.app, wanted.chat, wanted.scope, wanted.anchor, wanted.thread, wanted.anchor),
        )
        return Thread(*rows[0]) if rows else None

    def keep(self, thread: Thread, prompt: str, asker: Asker, body: bytes) -> int | None:
        """A message, on disk, with its thread if that has no id yet. Gives the id, or None for a repeat."""
        with self._database.transaction(durable=True) as sql:
            if sql.execute("SELECT 1 FROM chat_messages WHERE prompt = ?", (prompt,)).fetchone():
                return None
            added = sql.execute(  # RETURNING needs SQLite 3.35, which RHEL 9 lacks
                "INSERT INTO chat_threads VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (id) DO UPDATE SET thread = excluded.thread",
                thread,
            )
            id = thread.id or added.lastrowid
            row = (prompt, id, *asker, bytes_without_keys(body))
            sql.execute("INSERT INTO chat_messages VALUES (?, ?, ?, ?, ?)", row)
            return id

    def unhandled(self, thread: int) -> list[tuple[str, bytes]]:
        query = "SELECT prompt, body FROM chat_messages WHERE thread = ? AND body IS NOT NULL ORDER BY rowid"
        return self._database.rows(query, (thread,))

    def with_unhandled(self, app: str) -> list[int]:
        query = (
            "SELECT DISTINCT id FROM chat_messages JOIN chat_threads ON id = chat_messages.thread"
            " WHERE body IS NOT NULL AND app = ?"
        )
        return [id for (id,) in self._database.rows(query, (app,))]

    def revise(self, prompt: str, body: bytes | None) -> None:
        """With no body it is handled. The rest stays, to know a repeat and whom to answer."""
        body = body and bytes_without_keys(body)
        self._write("UPDATE chat_messages SET body = ? WHERE prompt = ?", body, prompt)

    def asker(self, prompt: str) -> Asker | None:
        rows = self._database.rows("SELECT message, sender FROM chat_messages WHERE prompt = ?", (prompt,))
        return Asker(*rows[0]) if rows else None

    def bind(self, thread: int, session: str | None) -> None:
        """Its earlier session keeps its outlet, for what is still to be posted."""
        with self._database.transaction(durable=True) as sql:
            sql.execute("UPDATE chat_threads SET session = ? WHERE id = ?", (session, thread))
            if session:
                sql.execute("INSERT INTO chat_outlets VALUES (?, ?, 0, ?)", (session, thread, b"{}"))

    def outlet(self, session: str) -> Outlet | None:
        query = "SELECT thread, cursor, progress FROM chat_outlets WHERE session = ?"
        return next((Outlet(*row) for row in self._database.rows(query, (session,))), None)

    def heads(self, app: str) -> list[tuple[str, int, int]]:
        """Each session with an outlet, its cursor, and its log's head, which is 0 once it is removed."""
        return self._database.rows(
            "SELECT chat_outlets.session, cursor, coalesce(head, 0) FROM chat_outlets"
            " JOIN chat_threads ON chat_threads.id = chat_outlets.thread"
            " LEFT JOIN streams ON streams.id = chat_outlets.session AND kind = 'session' WHERE app = ?",
            (app,),
        )

    def advance(self, session: str, cursor: int, progress: bytes) -> None:
        query = "UPDATE chat_outlets SET cursor = ?, progress = ? WHERE session = ?"
        self._write(query, cursor, progress, session)

    def release(self, session: str) -> None:
        with self._database.transaction() as sql:
            sql.execute("UPDATE chat_threads SET session = NULL WHERE session = ?", (session,))
            sql.execute("DELETE FROM chat_outlets WHERE session = ?", (session,))

    def _write(self, statement: str, *parameters: object) -> None:
        with self._database.transaction() as sql:
            sql.execute(statement, parameters)
