"""Where OpenCode kept sessions before it had a database.

From 0.6:  storage/{session/PROJECT/SESSION.json, message/SESSION/MESSAGE.json, part/MESSAGE/PART.json}
Before:    project/PROJECT/storage/session/{info/SESSION.json, message/SESSION/…, part/SESSION/MESSAGE/…}
"""

import os
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from zsx.config.files import DOCUMENT_MB, read_whole
from zsx.sources.source import Place, Transcript

_LATEST_MESSAGES = 3  # only these still change
_MOST_PART_FOLDERS = 2000  # each takes a watch


class StoredSession(NamedTuple):
    id: str
    path: str
    messages: str
    parts: str  # it has a folder for each message

    @classmethod
    def of(cls, path: str) -> "StoredSession":
        folder, name = os.path.split(path)
        id, above = name.removesuffix(".json"), os.path.dirname(folder)
        if os.path.basename(folder) == "info":
            return cls(id, path, f"{above}/message/{id}", f"{above}/part/{id}")
        storage = os.path.dirname(above)
        return cls(id, path, f"{storage}/message/{id}", f"{storage}/part")

    def transcript(self) -> Transcript:
        own, messages = os.stat(self.path), records_in(self.messages)
        statuses = [own]
        for id, path in list(messages.items())[-_LATEST_MESSAGES:]:
            for each in (path, *records_in(f"{self.parts}/{id}").values()):
                with suppress(FileNotFoundError):
                    statuses.append(os.stat(each))
        times, size = [status.st_mtime_ns for status in statuses], sum(status.st_size for status in statuses)
        stamp = f"{len(messages)} {size} {sum(times)}"
        return Transcript(self.path, stamp, max(times) // 1_000_000, size, whole=True)


def places(root: str, is_live: bool) -> list[Place]:
    """With a database beside them the files no longer change, and their many folders need no watching."""
    found = [Place(f"{root}/storage/session")]
    oldest = (f"{root}/project/{name}/storage/session/info" for name in _names(f"{root}/project"))
    found += [Place(folder, recursive=False) for folder in oldest]
    if is_live:
        found.append(Place(f"{root}/storage/message", listed=False))
        if len(_names(f"{root}/storage/part", _MOST_PART_FOLDERS)) < _MOST_PART_FOLDERS:
            found.append(Place(f"{root}/storage/part", listed=False))
    return found


def session_at(root: str, path: str) -> StoredSession | None:
    match path.removeprefix(root).split("/"):
        case ["", "storage", "session", _, _]:
            return StoredSession.of(path)
        case ["", "project", _, "storage", "session", "info", name]:
            is_superseded = _session_file(root, name.removesuffix(".json"))  # 0.6 copied it
            return None if is_superseded else StoredSession.of(path)
    return None


def session_file_for(root: str, path: str) -> str | None:
    """Of the session that a message or a part belongs to."""
    match path.removeprefix(root).split("/"):
        case ["", "storage", "message", session, _]:
            return _session_file(root, session)
        case ["", "storage", "part", _, _]:
            import json

            with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
                return _session_file(root, json.loads(read_whole(path, DOCUMENT_MB))["sessionID"])
    return None


def records_in(folder: str) -> dict[str, str]:
    """Paths by id, in the order of the ids."""
    return {name[:-5]: f"{folder}/{name}" for name in sorted(_names(folder)) if name.endswith(".json")}


def _session_file(root: str, session: str) -> str | None:
    folder = f"{root}/storage/session"
    return next(filter(os.path.isfile, (f"{folder}/{name}/{session}.json" for name in _names(folder))), None)


def _names(folder: str, most: int | None = None) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in islice(entries, most)]
    except OSError:
        return []
