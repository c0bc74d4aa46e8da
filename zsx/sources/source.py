"""What zsx asks of a source. A plug-in subclasses `Source` and `Reader`, as the built-in ones do.

Every command lists the transcripts, and few read any, so a source imports its reader only in `reader`.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from zsx.config.files import DOCUMENT_MB, SETTINGS_MB, encoding_of, open_regular, read_whole

if TYPE_CHECKING:
    from zsx.sources.scribe import Reader


def names_in(folder: str) -> list[str]:
    """No names for a folder that is missing or cannot be read."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def head_of(path: str, size: int) -> bytes:
    """Nothing of a file that cannot be read."""
    with suppress(OSError), open_regular(path) as file:
        return file.read(size)
    return b""


def tail_of(path: str, size: int) -> bytes:
    with suppress(OSError), open_regular(path) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read(size)
    return b""


def side_file(path: str) -> object:
    """A small JSON file of the agent's, such as its settings. None if it is missing, damaged or past a limit."""
    try:
        data = read_whole(path, SETTINGS_MB)
        return msgspec.json.decode(data.decode(encoding_of(data)))
    except (OSError, ValueError, RecursionError):
        return None


class Place(NamedTuple):
    """A folder to watch. It need not exist yet."""

    path: str
    recursive: bool = True
    listed: bool = True  # false where no transcript lies, and a change only hints at one or at presence


class Transcript(NamedTuple):
    """A file, or one `part` of a database. It is read again when its stamp changes.

    Lines are only ever added to an ordinary one, so only new lines are read. A `whole` one is read from its
    start each time, as the rows that `Source.rows` gives.
    """

    path: str
    stamp: str
    modified: int  # milliseconds since the epoch
    size: int
    part: str = ""
    whole: bool = False

    @classmethod
    def of_file(cls, path: str, whole: bool = False) -> "Transcript":
        status = os.stat(path)
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"
        return cls(path, stamp, status.st_mtime_ns // 1_000_000, status.st_size, "", whole)


class Sought(NamedTuple):
    """A session whose agent may still be running: one that its transcript leaves at work, or a recent one."""

    native_id: str
    cwd: str
    path: str  # of its transcript
    started_at: int
    updated_at: int
    at_work: bool


class Presence(NamedTuple):
    """A living agent has the session open. `doing` is None where only the transcript can tell."""

    doing: Literal["working", "waiting", "idle"] | None = None
    since: int = 0
    reason: str = ""  # what it waits for
    pid: int | None = None
    opened_at: int = 0  # what the transcript left open before this was another process's
    is_guess: bool = False  # that this process, and no other, has it


class Source:
    """It never writes in the agent's folders, and never reads the agent's credentials."""

    name: str  # the `agent` of its sessions, and its key under [sources]
    label: str  # what people call the agent

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        """The agent's folders, by its own rules. A folder from config.toml is taken as one more."""
        raise NotImplementedError

    def places(self, root: str) -> list[Place]:
        return [Place(root)]

    def transcripts(self, root: str, path: str) -> Iterable[Transcript]:
        """What the file holds: nothing, for most. If this raises, what was read before is kept."""
        raise NotImplementedError

    def concerns(self, root: str, path: str) -> str:
        """The file to look at again when the one at `path` has changed, as a database for its journal."""
        return path

    def reader(self, transcript: Transcript) -> "Reader":
        raise NotImplementedError

    def rows(self, transcript: Transcript) -> Iterable[bytes]:
        """The records of a `whole` transcript, in order."""
        return [read_whole(transcript.path, DOCUMENT_MB)]

    def usage_rows(self, transcript: Transcript) -> Iterable[bytes]:
        """`rows` for the pass that wants only usage. Those that hold none need not be fetched."""
        return self.rows(transcript)

    def presence(self, roots: Sequence[str], sought: Sequence[Sought]) -> dict[str, Presence]:
        """Those that a living agent has open, by native id. The others are taken for dead."""
        return {}

    def recognise(self, path: str, head: bytes) -> list[Transcript]:
        """For `zsx import`: if the file that starts with `head` is this agent's, whatever its name and place,
        its transcript, and then any that belong with it, such as its subagents'.
        """
        return []
