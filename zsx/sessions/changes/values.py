"""Changes as plain data."""

import os
from typing import Literal

from msgspec import Struct

from zsx.core.text import revealed

Scope = Literal["branch", "edits", "uncommitted"]
FileStatus = Literal["added", "modified", "deleted", "renamed"]

MEGABYTE = 1 << 20
MOST_FILES = 2000
LONGEST_DIFF = 2 * MEGABYTE  # of one file
LARGEST_FILE = 8 * MEGABYTE
MOST_TEXT = 32 * MEGABYTE  # of all files
TOO_MANY = f"Only {MOST_FILES:,} files and {MOST_TEXT // MEGABYTE} MB are shown. There is more."


class FileChange(Struct, frozen=True):
    path: str  # from the root, or absolute
    status: FileStatus
    diff: str  # unified, with its header
    added: int = 0
    removed: int = 0
    old_path: str | None = None
    binary: bool = False
    cut: bool = False
    note: str = ""

    @property
    def hunks(self) -> str:
        start = self.diff.find("\n@@ ")
        return self.diff[start + 1 :] if start >= 0 else ""

    @property
    def label(self) -> str:
        return " → ".join(spelt(name) for name in (self.old_path, self.path) if name)


class ChangeSet(Struct, frozen=True):
    scope: Scope
    root: str
    about: str  # says what is shown, in a sentence
    files: list[FileChange]
    base: str | None = None  # the commit that the files are compared with
    cut: bool = False  # files are left out


def counts(diff: str) -> tuple[int, int]:
    """Lines added and removed, in a diff with one header."""
    hunks = diff.partition("\n@@ ")[2]
    return hunks.count("\n+"), hunks.count("\n-")


def within_limit(diff: str) -> str:
    if len(diff) <= LONGEST_DIFF:
        return diff
    kept = diff[:LONGEST_DIFF].removesuffix("\n")
    return f"{kept}\n[… the diff is cut after {LONGEST_DIFF // MEGABYTE} MB …]\n"


def valid_name(name: str) -> str:
    """A byte that is not UTF-8 is written like \\xff."""
    return os.fsencode(name).decode(errors="backslashreplace")


def spelt(name: str) -> str:
    """A file's name on one line, with what cannot be seen in it spelt out."""
    if name.isprintable():
        return name
    return revealed(valid_name(name)).replace("\n", "\\n").replace("\t", "\\t")
