"""Finding changes under a folder by asking: often for what changed lately, and in turn for the rest."""

import heapq
import os
import time
from contextlib import suppress
from stat import S_ISDIR, S_ISLNK

from msgspec import Struct

_RECENT_S = 3600
_MOST_RECENT = 200
_SWEPT_AT_ONCE = 60
# A folder can change twice within one step of its file system's clock, and show only the first time.
_COARSEST_CLOCK_S = 2


class _Entry(Struct, gc=False):
    identity: int
    version: int
    names: dict[str, int] | None  # with their inodes, in a folder whose contents count
    unsettled: bool = False


class PolledFolder:
    def __init__(self, folder: str, recursive: bool) -> None:
        self.folder = folder
        self._recursive = recursive
        self._entries: dict[str, _Entry] = {}
        self._recent: dict[str, float] = {}  # when each last changed
        self._unswept: list[str] = []
        self._look(folder, set())

    @property
    def identity(self) -> int | None:
        """None while there is no such folder."""
        return entry.identity if (entry := self._entries.get(self.folder)) else None

    def changes(self) -> set[str]:
        since = time.time() - _RECENT_S
        newest = heapq.nlargest(_MOST_RECENT, self._recent.items(), key=lambda item: item[1])
        self._recent = {path: at for path, at in newest if at > since}
        self._unswept = self._unswept or list(self._entries)
        swept = self._unswept[-_SWEPT_AT_ONCE:]
        del self._unswept[-_SWEPT_AT_ONCE:]
        changed: set[str] = set()
        for path in {self.folder, *self._recent, *swept}:
            if path in self._entries or path == self.folder:
                self._look(path, changed)
        return changed

    def changes_at(self, path: str) -> set[str]:
        """For a path under the folder that is said to have changed."""
        while path not in self._entries and len(path) > len(self.folder):
            path = os.path.dirname(path)
        changed: set[str] = set()
        self._look(path, changed)
        return changed

    def _look(self, path: str, changed: set[str]) -> None:
        known, is_top = self._entries.get(path), path == self.folder
        try:
            status = os.stat(path, follow_symlinks=is_top)
        except (OSError, ValueError):
            if known:
                self._forget(path)
                changed.add(path)
            return
        if S_ISLNK(status.st_mode) and not leads_back(path):
            with suppress(OSError):  # it leads nowhere
                status = os.stat(path)
        is_folder = S_ISDIR(status.st_mode)
        listed = is_folder and (is_top or self._recursive)
        # What an unlisted folder holds is of no interest, and a folder's new mode may reveal or hide files.
        identity = hash((status.st_ino, status.st_mode))
        version = 0 if is_folder and not listed else hash((status.st_size, status.st_mtime_ns))
        if known is None or known.identity != identity:
            self._forget(path)
            entry = self._entries[path] = _Entry(identity, version, {} if listed else None)
            self._note_recent(path, status.st_mtime)
            changed.add(path)
            changed = set()  # the folder stands for all that is under it
        elif known.version != version:
            entry, known.version = known, version
            self._note_recent(path, time.time())
            if not listed:
                changed.add(path)
        elif known.unsettled:
            entry = known
        else:
            return
        if entry.names is not None:
            entry.unsettled = abs(time.time() - status.st_mtime) < _COARSEST_CLOCK_S
            before, entry.names = entry.names, _names_in(path)
            for name in before | entry.names:
                inner = os.path.join(path, name)
                if before.get(name) != entry.names.get(name) or inner not in self._entries:
                    self._look(inner, changed)

    def _note_recent(self, path: str, at: float) -> None:
        """The folders above it too: a project in use is where the next session starts."""
        at = min(at, time.time())
        while len(path) > len(self.folder) and self._recent.get(path, 0) < at:
            self._recent[path] = at
            path = os.path.dirname(path)

    def _forget(self, path: str) -> None:
        self._recent.pop(path, None)
        if entry := self._entries.pop(path, None):
            for name in entry.names or ():
                self._forget(os.path.join(path, name))


def leads_back(link: str) -> bool:
    """Whether following it would lead in a circle, to a folder that holds it as it is spelt."""
    target = os.path.join(os.path.realpath(link), "")
    while link != (link := os.path.dirname(link)):
        if os.path.join(os.path.realpath(link), "").startswith(target):
            return True
    return False


def _names_in(folder: str) -> dict[str, int]:
    with suppress(OSError), os.scandir(folder) as entries:
        return {entry.name: entry.inode() for entry in entries}
    return {}
