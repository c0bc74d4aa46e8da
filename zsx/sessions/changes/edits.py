"""Changes as the session's own record of its edits has them. This needs no git."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from zsx.core import events as ev
from zsx.core.file_history import FILE_EVENTS, FileHistory
from zsx.core.runtime import SessionRuntime
from zsx.core.tools import ToolError
from zsx.sessions.changes.undoing import undone
from zsx.sessions.changes.values import (
    LARGEST_FILE,
    MOST_FILES,
    MOST_TEXT,
    ChangeSet,
    FileChange,
    FileStatus,
    counts,
    spelt,
    within_limit,
)
from zsx.sessions.host import Sessions
from zsx.tools.diffs import unified_diff
from zsx.tools.text_files import open_text, readable

_ABOUT = "What the session and its subagents changed with edit tools, not commands."
_FROM_NOTHING = re.compile(r"--- /dev/null\n|.*\n.*\n@@ -0,0 ")
_CUT = re.compile(r"\n\[… .*cut.* …\]\n")
_READ = (*FILE_EVENTS, ev.HistoryInherited)


def own_edits(sessions: Sessions, state: SessionRuntime) -> ChangeSet:
    by_path: dict[str, list[str]] = defaultdict(list)
    for _, path, diff in sorted(_edits(sessions, state, set()), key=lambda edit: edit[0]):
        place = Path(os.path.normpath(Path(state.cwd, path.replace("\0", ""))))
        name = place.relative_to(state.cwd) if state.cwd and place.is_relative_to(state.cwd) else place
        by_path[str(name)].append(diff.replace("\r\n", "\n").removesuffix("\n") + "\n")
    files: list[FileChange] = []
    room = MOST_TEXT
    for path, diffs in sorted(by_path.items()):
        if len(files) == MOST_FILES or room <= 0:
            return ChangeSet("edits", state.cwd, _ABOUT, files, cut=True)
        if file := _net_change(path, _text_of(Path(state.cwd, path)), diffs):
            files.append(file)
            room -= len(file.diff)
    return ChangeSet("edits", state.cwd, _ABOUT, files)


def _edits(sessions: Sessions, state: SessionRuntime, seen: set[str]) -> list[tuple[int, str, str]]:
    """Those that stand, each with its time and path. Only zsx's own subagents log their diffs in the session too."""
    records: Iterable[ev.Record] = (
        sessions.read(state.id) if state.is_watched else sessions.log.read(state.id, only=_READ)
    )
    history = FileHistory()
    for record in records:
        match record.event:
            case ev.SubagentEdited(diff=""):  # an imported one's diffs are in its own log
                continue
            case ev.SubagentEdited(subagent):
                seen.add(subagent)
            case ev.HistoryInherited():
                history = FileHistory()
        history.apply(record)
    edits = [(edit.at, edit.path, edit.diff) for edit in history.standing_edits()]
    for subagent in state.subagents:
        if subagent not in seen:
            edits += _edits(
                sessions, SessionRuntime(subagent, kind="watched" if state.twins else state.kind), seen
            )
    return edits


def _text_of(path: Path) -> str | None:
    try:
        with open_text(path, "") as file:
            text = file.read(LARGEST_FILE + 1)
    except (OSError, ToolError, UnicodeError):
        return None
    return readable(text).replace("\r\n", "\n") if len(text) <= LARGEST_FILE else None


def _net_change(path: str, now: str | None, diffs: list[str]) -> FileChange | None:
    """One diff from before the first edit to the file as it is, or None if the edits cancel out."""
    is_new = bool(_FROM_NOTHING.match(diffs[0]))
    before: str | None = now or ""
    for diff in reversed(diffs):
        before = None if before is None else undone(before, diff)
    note = ""
    if before != "" and now is not None and diffs[0].startswith("--- /dev/null\n"):
        before, note = "", "It is shown as it is now, with what else has changed it."
    if before is None or not all("\n@@ " in diff or is_new for diff in diffs):
        return _in_turn(path, diffs, "added" if is_new else "modified", now is not None)
    is_new = is_new and not before
    if before == (now or "") and (now is None or not is_new):
        return None
    diff = unified_diff(spelt(path), None if is_new else before.encode(), (now or "").encode())
    status: FileStatus = "added" if is_new else "deleted" if now is None else "modified"
    note = note or ("It is empty." if now == "" else "")
    return FileChange(path, status, diff, *counts(diff), cut=bool(_CUT.search(diff)), note=note)


def _in_turn(path: str, diffs: list[str], status: FileStatus, exists: bool) -> FileChange:
    name = spelt(path).lstrip("/")
    whole = f"--- {'/dev/null' if status == 'added' else f'a/{name}'}\n+++ b/{name}\n"
    for diff in diffs:
        _, opening, hunks = diff.partition("\n@@ ")
        whole += opening[1:] + hunks
    why = "Something else has changed it too" if exists else "It is gone, or cannot be read"
    shown = "its edit is" if len(diffs) == 1 else f"its {len(diffs):,} edits are"
    note = f"{why}, so {shown} shown as made, with the line numbers of that time."
    kept = within_limit(whole)
    return FileChange(path, status, kept, *counts(whole), cut=bool(_CUT.search(kept)), note=note)
