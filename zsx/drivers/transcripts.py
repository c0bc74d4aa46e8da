"""What a driver may know of the files that its agent writes."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from zsx.core.events import Record
from zsx.core.runtime import SessionRuntime


class Sighting(NamedTuple):
    state: SessionRuntime  # as a watched session, without its messages
    pid: int | None = None  # of the process that has it open, where the agent itself says so
    is_said: bool = False  # the agent also says whether it works or waits


class Transcripts(Protocol):
    """Each call reads what the agent has written since. Where the index cannot be had, nothing is found."""

    def look(self, agent: str, native_id: str, open_since: int = 0) -> Sighting | None:
        """With `open_since`, its agent is known to have been running from that time on."""

    def recent(self, agent: str) -> list[Sighting]: ...

    def read(self, session: SessionRuntime, after: int) -> Iterator[Record]: ...

    def close(self) -> None: ...
