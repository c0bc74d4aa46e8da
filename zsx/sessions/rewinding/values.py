"""A rewind as plain data."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from zsx.core.rewrites import Writer
from zsx.sessions.changes.values import FileChange, FileStatus, counts
from zsx.tools.diffs import DIFF_CUT, unified_diff
from zsx.tools.text_files import is_binary

What = Literal["conversation", "both", "files"]
Conflicts = Literal["stop", "skip", "force"]
_STATUSES: dict[str, FileStatus] = {"remove": "deleted", "create": "added", "restore": "modified"}


class Prompt(Struct, frozen=True):
    number: int  # from 1, in the conversation as it stands
    seq: int
    to: int  # the last event before it, and before the turn that it began
    at: int
    text: str


class Restore(Struct, frozen=True):
    """A file that is not as it was. Contents are None where there is no file."""

    path: str  # absolute
    name: str  # from the session's folder
    present: bytes | None
    target: bytes | None
    mode: int | None = None  # for when it must be made again
    conflict: str | None = None
    can_force: bool = True

    @property
    def action(self) -> Literal["remove", "create", "restore"]:
        if self.target is None:
            return "remove"
        return "create" if self.present is None and self.can_force else "restore"

    def is_written(self, conflicts: Conflicts) -> bool:
        return not self.conflict or (conflicts == "force" and self.can_force)

    def change(self) -> FileChange:
        """From what it is to what it would be. It is slow for a large file."""
        status = _STATUSES[self.action]
        if self.present is None and not self.can_force:  # it could not be read
            return FileChange(self.name, status, "")
        if is_binary(self.target or b""):
            return FileChange(self.name, status, "", binary=True)
        diff = unified_diff(self.name, self.present, self.target or b"")
        if self.target is None:
            diff = diff.replace(f"\n+++ b/{self.name.lstrip('/')}\n", "\n+++ /dev/null\n", 1)
        return FileChange(self.name, status, diff, *counts(diff), cut=diff.endswith(DIFF_CUT))


class Uncovered(Struct, frozen=True):
    name: str
    reason: str


class Files(Struct, frozen=True):
    restores: list[Restore] = []
    uncovered: list[Uncovered] = []
    settled: list[str] = []  # changed since, and by now as they were
    folders: list[Path] = []  # made for files that go, deepest first
    is_unlogged: bool = False  # a rewind that was cut short has settled some

    @property
    def conflicts(self) -> list[Restore]:
        return [file for file in self.restores if file.conflict]


class Aim(Struct, frozen=True):
    """The events after which the conversation and the files stood as they are to stand. None leaves one as it is."""

    conversation: int | None
    files: int | None
    by: Writer = "rewind"


class Rewind(Struct, frozen=True):
    session: str
    aim: Aim
    prompt: Prompt | None  # None for an undo
    leaving: list[Prompt]
    returning: list[Prompt]
    files: Files
    commands: list[str]  # that ran since the files' position, MCP calls among them
    edited: list[str]  # the names of files that stay changed, as only the conversation goes back

    @property
    def what(self) -> What:
        if self.aim.files is None:
            return "conversation"
        return "files" if self.aim.conversation is None else "both"

    def does_anything(self, conflicts: Conflicts) -> bool:
        is_any_written = any(file.is_written(conflicts) for file in self.files.restores)
        return self.what != "files" or is_any_written or self.files.is_unlogged
