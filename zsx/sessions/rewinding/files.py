"""Putting files back as they were: checking all of them, and then writing."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from errno import EFBIG, EINVAL
from pathlib import Path

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.file_history import FILE_EVENTS, FileHistory, Write, is_touched_by_others
from zsx.core.runtime import SessionRuntime
from zsx.core.tools import ToolError
from zsx.sessions.changes.values import MEGABYTE, spelt
from zsx.sessions.rewinding.values import Files, Restore, Uncovered
from zsx.store.checkpoints import load_runtime
from zsx.store.log import Log
from zsx.tools.saving import digest_of, locked_blocking, missing_folders, save
from zsx.tools.text_files import open_regular
from zsx.tools.workspace import resolved, shown

_LARGEST_SAVED = 50 * MEGABYTE
_WRITABLE = 0o222  # root may write to any file, but heeds these too
_NOT_SAVED = "zsx has no copy from before the edit"


def plan_files(log: Log, state: SessionRuntime, to: int) -> Files:
    history = FileHistory(log.read(state.id, to, state.seq, FILE_EVENTS))
    root, gone = resolved(Path(state.cwd)), _gone_folders(log, state)
    unsaved = {_name(root, edit.path) for edit in history.edits if edit.saved_as is None}
    uncovered = dict.fromkeys(sorted(unsaved), _NOT_SAVED)
    restores, settled, folders = [], [], set()
    for written, writes in sorted(history.writes.items()):
        path, name, first = Path(written), _name(root, written), writes[0].change
        target = log.blob(first.before) if first.before else None
        if any(map(path.is_relative_to, gone)):
            uncovered[name] = "the folder that the session then worked in is gone"
        elif digest_of(target) != first.before:
            uncovered[name] = f"{_NOT_SAVED}, or that held a key which is not set here"
        else:
            if file := _restore(path, name, target, writes):
                if not file.conflict and writes[0].seq <= state.forked_at and log.holds(state.parent or ""):
                    file = replace(file, conflict="the session that this one was forked from changed it")
                restores.append(file)
            else:
                settled.append(written)
            if target is None:
                folders |= set(path.parents[: max(write.change.folders for write in writes)])
    left = [Uncovered(*each) for each in uncovered.items()]
    last_writes = (history.writes[path][-1] for path in settled)
    is_unlogged = any(write.change.by != "tool" and not write.landed for write in last_writes)
    return Files(restores, left, settled, sorted(folders, reverse=True), is_unlogged)


def changed_names(state: SessionRuntime, history: FileHistory) -> list[str]:
    """Of the files that the log says are no longer as they were at the history's start."""
    paths = [path for path, all in history.writes.items() if all[0].change.before != all[-1].change.after]
    paths += [edit.path for edit in history.edits if edit.saved_as is None]
    root = resolved(Path(state.cwd))
    return sorted({_name(root, path) for path in paths})


def write_files(files: Iterable[Restore], folders: Iterable[Path]) -> None:
    for file in files:
        try:
            _write(file)
        except (OSError, ToolError) as error:
            reason = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
            raise ZsxError(
                f"The rewind stopped at {file.name}: {reason}. The conversation is as it was."
                " Run it again to finish it, or undo it."
            ) from error
    for folder in folders:
        with suppress(OSError):  # it holds something else
            if resolved(folder) == folder:
                folder.rmdir()


def _write(file: Restore) -> None:
    path = Path(file.path)
    if resolved(path) != path:
        raise ToolError("its path leads somewhere else now")
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked_blocking(path.parent):
        if _content(path) != file.present:
            raise ToolError("something has just changed it")
        if file.target is None:
            path.unlink()
        else:
            save(path, file.target, file.mode)


def _name(root: Path, path: str) -> str:
    return spelt(shown(root, root / path))


def _gone_folders(log: Log, state: SessionRuntime) -> list[Path]:
    """A removed worktree's place may be another session's by now."""
    first = load_runtime(log, state.id, 1)
    gone = [cwd for cwd in (first.cwd, state.cwd) if not os.path.isdir(cwd)]  # noqa: PTH112 - never raises
    if first.worktree and any(log.read(state.id, 0, state.seq, [ev.WorktreeRemoved])):
        gone.append(first.worktree.path)
    return [resolved(Path(folder)) for folder in gone]


def _restore(path: Path, name: str, target: bytes | None, writes: list[Write]) -> Restore | None:
    """None if it is as it was."""

    def blocked(reason: str, present: bytes | None = None) -> Restore:
        return Restore(str(path), name, present, target, conflict=reason, can_force=False)

    if resolved(path) != path:
        return blocked("a symbolic link now stands in its path")
    try:
        present = _content(path)
    except (NotADirectoryError, IsADirectoryError) as error:
        obstacle = (
            "a folder stands in its place"
            if isinstance(error, IsADirectoryError)
            else "a file is in its path"
        )
        return None if target is None else blocked(obstacle)
    except (OSError, ToolError) as error:
        return blocked(f"it cannot be read ({error.strerror if isinstance(error, OSError) else error})")
    if present == target:
        return None
    if present is not None and not (os.access(path, os.W_OK) and path.stat().st_mode & _WRITABLE):
        return blocked("it is read-only", present)
    if not os.access(path.parents[missing_folders(path)], os.W_OK | os.X_OK):
        return blocked("its folder is read-only", present)
    conflict = None
    if is_touched_by_others(writes, digest_of(present)):
        conflict = "something else has changed it"
        if digest_of(present) == writes[-1].change.after:
            conflict = "something else changed it between the session's edits"
        elif present is None:
            conflict = "something else has removed it"
    return Restore(str(path), name, present, target, writes[0].change.mode, conflict)


def _content(path: Path) -> bytes | None:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(EINVAL, "it is a folder")
    if not stat.S_ISREG(status.st_mode):
        raise OSError(EINVAL, "it is no regular file")
    if status.st_size > _LARGEST_SAVED:
        raise OSError(EFBIG, f"it is over {_LARGEST_SAVED // MEGABYTE} MB")
    with open_regular(path, path.name) as file:
        return file.read()
