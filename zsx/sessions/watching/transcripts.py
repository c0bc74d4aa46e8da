"""The index, as a driver asks it about its agent's transcripts."""

from collections.abc import Iterator

from zsx.config.folders import Folders
from zsx.core.events import Record
from zsx.core.runtime import SessionRuntime
from zsx.drivers.transcripts import Sighting


class IndexedTranscripts:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders

    def look(self, agent: str, native_id: str) -> Sighting | None:
        return None

    def recent(self, agent: str, since: int) -> list[Sighting]:
        return []

    def read(self, session: SessionRuntime, after: int) -> Iterator[Record]:
        return iter(())

    def close(self) -> None:
        pass
