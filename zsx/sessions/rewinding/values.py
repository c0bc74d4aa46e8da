"""A rewind as plain data."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from zsx.core.rewrites import Writer

What = Literal["conversation", "both", "files"]
Conflicts = Literal["stop", "skip", "force"]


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


class Uncovered(Struct, frozen=True):
    name: str
    reason: str


class Files(Struct, frozen=True):
    restores: list[Restore] = []
    uncovered: list[Uncovered] = []
    settled: list[str] = []  # changed since, and by now as they were
    folders: list[Path] = []  # made for files that go, deepest first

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
