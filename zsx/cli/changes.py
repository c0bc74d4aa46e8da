"""`changes`."""

import os
import sys
from typing import TextIO

from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json, say_table, write
from zsx.core.figures import plural
from zsx.core.text import revealed
from zsx.sessions.changes.reading import read_changes, scopes_of
from zsx.sessions.changes.values import TOO_MANY, ChangeSet, FileChange, Scope, valid_name
from zsx.sessions.views import Json

_COLOURS = {"+": 32, "-": 31, "@": 36}
_BOLD = 1


def print_changes(prefix: str, scope: Scope | None, stat: bool, as_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        changes = read_changes(sessions, state, scope or scopes_of(state)[0])
    if as_json:
        say_json(_as_json(state.id, changes, stat))
        return
    note(changes.about)
    if not changes.files:
        note("No file has changed." + " Try --scope uncommitted." * (changes.scope == "edits"))
    elif stat:
        _print_counts(changes.files)
    else:
        for file in changes.files:
            if file.note:
                note(f"{file.label}: {file.note}")
            print_diff(file, sys.stdout)
    if changes.cut:
        note(TOO_MANY)


def _print_counts(files: list[FileChange]) -> None:
    def sizes(file: FileChange) -> tuple[str, str]:
        return ("binary", "") if file.binary else (f"+{file.added}", f"-{file.removed}")

    say_table([(file.status, *sizes(file), file.label) for file in files])
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    say(f"{plural(len(files), 'file')}, +{added} -{removed}")


def print_diff(file: FileChange, stream: TextIO) -> None:
    """Control codes are spelt out, not dropped, so that they can hide nothing."""
    is_coloured = stream.isatty() and not os.environ.get("NO_COLOR")
    header = file.diff.count("\n") - file.hunks.count("\n")
    lines = []
    for at, line in enumerate(file.diff.split("\n")[:-1]):
        text = line.removesuffix("\r")
        ending = line[len(text) :]
        text = revealed(text)
        if is_coloured and (colour := _BOLD if at < header else _COLOURS.get(text[:1])):
            text = f"\x1b[{colour}m{text}\x1b[0m"
        lines.append(f"{text}{ending}\n")
    write(stream, "".join(lines))


def _as_json(session: str, changes: ChangeSet, stat: bool) -> Json:
    return {
        "session": session,
        "scope": changes.scope,
        "root": changes.root,
        "base": changes.base,
        "cut": changes.cut,
        "files": [
            {
                "path": valid_name(file.path),
                "old_path": file.old_path and valid_name(file.old_path),
                "status": file.status,
                "added": file.added,
                "removed": file.removed,
                "binary": file.binary,
                "cut": file.cut,
                "note": file.note or None,
            }
            | ({} if stat else {"diff": file.diff})
            for file in changes.files
        ],
    }
