"""A cheaper look than a listing: which paths have changed since the index was last complete."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from zsx.sessions.watching.listing import places
from zsx.sources.registry import Agent

_CLOCK_SLACK_NS = 2_000_000_000


class Glimpse:
    def __init__(self, note: Path, index_built_at: int) -> None:
        self._note, self._index, self._begun = note, str(index_built_at), time.time_ns()

    def changed(self, agents: Mapping[str, Agent]) -> list[str] | None:
        """None when anything may have."""
        with suppress(OSError, ValueError):
            index, complete_at = self._note.read_text().split()
            if index == self._index and int(complete_at) <= self._begun:
                since = int(complete_at) - _CLOCK_SLACK_NS
                listed = (place for _, _, place in places(agents) if place.listed)
                return [path for place in listed for path in _changed(place.path, since, place.recursive)]
        return None

    def all_is_read(self) -> None:
        with suppress(OSError):
            self._note.write_text(f"{self._index} {self._begun}")


def _changed(folder: str, since: int, recursive: bool) -> Iterator[str]:
    """By ctime, which a move or a copy renews too. A folder that has lost a file stands for all in it."""
    try:
        if recursive and os.stat(folder).st_ctime_ns >= since:
            yield folder
            return
        with _entries(folder) as entries:
            for entry in entries:
                if not entry.is_dir():
                    if entry.stat().st_ctime_ns >= since:
                        yield os.path.join(folder, entry.name)
                elif recursive:  # a link may lead in a circle, which a listing can tell
                    path = os.path.join(folder, entry.name)
                    yield from [path] if entry.is_symlink() else _changed(path, since, True)
    except OSError:
        yield folder


@contextmanager
def _entries(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Through a descriptor, so that the system does not walk the whole path again for each `stat`."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            yield entries
    finally:
        os.close(descriptor)
