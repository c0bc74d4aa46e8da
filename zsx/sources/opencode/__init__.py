"""OpenCode: a SQLite database, and before version 1.2 a JSON file for each session, message and part."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from zsx.sources.source import Place, Presence, Sought, Source, Transcript, names_in

if TYPE_CHECKING:
    from zsx.sources.scribe import Reader

_EXPORT = "export"  # the `part` of what `opencode export` wrote; a session's own file has none


class OpenCodeSource(Source):
    """A root is the data folder, or one database."""

    name = "opencode"
    label = "OpenCode"

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        data = os.path.join(environment.get("XDG_DATA_HOME") or f"{home}/.local/share", "opencode")
        chosen = environment.get("OPENCODE_DB") or ":memory:"
        database = os.path.normpath(os.path.join(data, chosen))
        is_extra = chosen != ":memory:" and not _is_database(os.path.normpath(data), database)
        return [data, database] if is_extra else [data]

    def places(self, root: str) -> list[Place]:
        if not os.path.isdir(root) and (os.path.exists(root) or os.path.splitext(root)[1]):
            return [Place(os.path.dirname(root), recursive=False)]
        from zsx.sources.opencode import storage

        return [Place(root, recursive=False), *storage.places(root, is_live=not _databases(root))]

    def transcripts(self, root: str, path: str) -> Iterable[Transcript]:
        if _is_database(root, path):
            from zsx.sources.opencode.stamps import sessions_in

            return sessions_in(path).values()
        if not path.endswith(".json"):
            return ()
        from zsx.sources.opencode import storage

        if not (session := storage.session_at(root, path)) or _has_migrated(root, session.id):
            return ()
        return [session.transcript()]

    def concerns(self, root: str, path: str) -> str:
        if _is_database(root, database := path.removesuffix("-wal").removesuffix("-journal")):
            return database
        from zsx.sources.opencode import storage

        return storage.session_file_for(root, path) or path

    def reader(self, transcript: Transcript) -> "Reader":
        from zsx.sources.opencode.reader import OpenCodeReader

        return OpenCodeReader()

    def rows(self, transcript: Transcript) -> Iterable[bytes]:
        return _rows(transcript, usage_only=False)

    def usage_rows(self, transcript: Transcript) -> Iterable[bytes]:
        return _rows(transcript, usage_only=True)

    def presence(self, roots: Sequence[str], sought: Sequence[Sought]) -> dict[str, Presence]:
        from zsx.sources.opencode.presence import presence

        return presence(sought)

    def recognise(self, path: str, head: bytes) -> list[Transcript]:
        if head.startswith(b"SQLite format 3\0"):
            from zsx.sources.opencode.stamps import newest_family

            return newest_family(path)
        from zsx.sources.opencode.rows import is_export

        return [Transcript.of_file(path, whole=True)._replace(part=_EXPORT)] if is_export(head) else []


def _rows(transcript: Transcript, usage_only: bool) -> Iterable[bytes]:
    from zsx.sources.opencode import rows

    if transcript.part == _EXPORT:
        return rows.of_export(transcript.path)
    if transcript.part:
        return rows.of_database(transcript.path, transcript.part, usage_only)
    return rows.of_storage(transcript.path, usage_only)


def _is_database(root: str, path: str) -> bool:
    """Each release channel but the main ones has a database of its own."""
    folder, name = os.path.split(path)
    is_named = name == "opencode.db" or (name.startswith("opencode-") and name.endswith(".db"))
    return path == root or (is_named and folder == root)


def _databases(root: str) -> list[str]:
    return [path for name in names_in(root) if _is_database(root, path := os.path.join(root, name))]


def _has_migrated(root: str, session: str) -> bool:
    """OpenCode leaves the files behind when it moves their sessions into a database."""
    if not (databases := _databases(root)):
        return False
    from zsx.sources.opencode.stamps import last_seen_in

    return any(session in last_seen_in(database) for database in databases)
