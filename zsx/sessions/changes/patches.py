"""git's patch format: reading its output, and writing the same for a file that it does not track."""

import codecs
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from zsx.sessions.changes.values import (
    LARGEST_FILE,
    LONGEST_DIFF,
    MEGABYTE,
    FileChange,
    FileStatus,
    counts,
    within_limit,
)
from zsx.tools.text_files import SNIFFED_BYTES, readable

_START = "diff --git "
_FIELD = re.compile(r"^(new file|deleted file|rename from|rename to|old mode|new mode|Binary) (.*)", re.M)
_NEEDS_QUOTING = re.compile(rb'[^ -~]|["\\]')
_BINARY = f"It is binary, or over {LARGEST_FILE // MEGABYTE} MB."


def files_of(patch: bytes) -> Iterator[FileChange]:
    """Names must be quoted, as `core.quotePath` has it."""
    for section in (b"\n" + patch.removesuffix(b"\n")).split(f"\n{_START}".encode())[1:]:
        yield _parsed(f"{_START}{_text(section)}\n")


def untracked(root: Path, name: str) -> FileChange:
    path = root / name
    old, new = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    if name.endswith("/"):
        return FileChange(name.rstrip("/"), "added", "", note="It is a repository of its own.")
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            mode, content = "120000", os.fsencode(path.readlink())
        else:
            mode = "100755" if status.st_mode & stat.S_IXUSR else "100644"
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # noqa: PTH123
                content = b"" if status.st_size > LARGEST_FILE else file.read(LARGEST_FILE)
    except OSError as error:
        return FileChange(name, "added", "", note=f"It cannot be read: {error.strerror}.")
    diff = f"{_START}{old} {new}\nnew file mode {mode}\n"
    if status.st_size > LARGEST_FILE or b"\0" in content[:SNIFFED_BYTES]:
        diff += f"Binary files /dev/null and {new} differ\n"
    elif content:
        lines = _text(content).removesuffix("\n").replace("\n", "\n+")
        count = lines.count("\n") + 1
        diff += f"--- /dev/null\n+++ {new}\n@@ -0,0 +1,{count} @@\n+{lines}\n"
        diff += "" if content.endswith(b"\n") else "\\ No newline at end of file\n"
    return _parsed(diff)


def renamed(old: str, new: str) -> FileChange:
    names = f"{_quoted(f'a/{old}')} {_quoted(f'b/{new}')}"
    return _parsed(
        f"{_START}{names}\nsimilarity index 100%\nrename from {_quoted(old)}\nrename to {_quoted(new)}\n"
    )


def joined(first: FileChange, second: FileChange) -> FileChange:
    """A file that became a link, or left the index, comes as a deletion and an addition."""
    return replace(
        second,
        status="modified",
        diff=first.diff + second.diff,
        added=first.added + second.added,
        removed=first.removed + second.removed,
        cut=first.cut or second.cut,
    )


def _parsed(diff: str) -> FileChange:
    header, _, hunks = diff.partition("\n@@ ")
    fields = dict(_FIELD.findall(header))
    status: FileStatus
    if "rename to" in fields:
        status, path, old_path = "renamed", _unquoted(fields["rename to"]), _unquoted(fields["rename from"])
    else:
        names = header.partition("\n")[0].removeprefix(_START)  # the same name twice, which may hold spaces
        status = "added" if "new file" in fields else "deleted" if "deleted file" in fields else "modified"
        path, old_path = _unquoted(names[: len(names) // 2]).removeprefix("a/"), None
    notes = [_BINARY] if "Binary" in fields else []
    if "new mode" in fields:
        notes.append(f"Its mode went from {fields['old mode'][-3:]} to {fields['new mode'][-3:]}.")
    if not hunks and not notes:
        notes.append("Its content is the same." if old_path else "It is empty.")
    added, removed = counts(diff)
    if added and removed and "\r" in hunks and (ends := _ending(hunks, "-")) != _ending(hunks, "+"):
        notes.append(f"Line endings went from {ends} to {_ending(hunks, '+')}.")
    is_binary, is_cut = "Binary" in fields, len(diff) > LONGEST_DIFF
    return FileChange(
        path, status, within_limit(diff), added, removed, old_path, is_binary, is_cut, " ".join(notes)
    )


def _ending(hunks: str, sign: str) -> str:
    return "CRLF" if re.search(rf"\n[{sign}].*\r\n", hunks) else "LF"


def _text(content: bytes) -> str:
    return readable(content.decode(errors="surrogateescape"))


def _quoted(name: str) -> str:
    raw = os.fsencode(name)
    escaped = _NEEDS_QUOTING.sub(lambda match: b"\\%03o" % ord(match[0]), raw)
    return name if escaped == raw else f'"{escaped.decode()}"'


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    # A name that the limit on git's output has cut can end in half an escape.
    return os.fsdecode(codecs.decode(name[1:-1].encode(), "unicode_escape", "ignore").encode("latin-1"))
