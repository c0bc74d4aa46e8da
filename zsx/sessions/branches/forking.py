"""Starting a session from a position in another."""

import os
import re
from contextlib import suppress
from pathlib import Path

from zsx.config.endpoints import resolve
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.fold import apply
from zsx.core.projects import in_repository
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.core.values import Mode, strictest
from zsx.sessions.event_queue import Moved
from zsx.sessions.host import Sessions
from zsx.sessions.refusals import refuse_subagent
from zsx.sessions.worktrees.records import all_made
from zsx.store.checkpoints import RUNTIMES
from zsx.store.journal import new_id
from zsx.store.log import END, Log
from zsx.store.relatives import relatives

_SETTINGS = (
    ev.SessionStarted,
    ev.SessionRenamed,
    ev.ModelChanged,
    ev.ModeChanged,
    ev.WorktreeRemoved,
    ev.Forked,
)
_NUMBERED = re.compile(r"^Fork \d+: ")


def fork(
    sessions: Sessions,
    session: str,
    at: int | None = None,
    *,
    model: str | None = None,
    here: Path | None = None,
) -> str:
    """A new session that goes on after event `at`, or from the end. Gives its id.

    It works `here` if the original's folder is gone.
    """
    refuse_subagent(parent := sessions.runtime(session), "Fork")
    at = parent.seq if at is None else at
    check_position(parent, at)
    if model is not None:
        resolve(sessions.settings(settings_folder(parent)), model)
    if not parent.is_native:
        from zsx.sessions.branches.copying import copy

        child = copy(sessions, parent, at, model, here)
    else:
        child = new_id()
        sessions.log.fork(session, at, child, _opening(sessions, parent, at, model, here))
    sessions.queue.put(Moved(child, END))
    return child


def check_position(state: SessionRuntime, at: int) -> None:
    if not 1 <= at <= state.seq:
        raise UsageError(
            f"The session has {state.seq} events, so --at cannot be {at}. `zsx log` numbers them."
        )


def naming(parent: SessionRuntime, number: int, detail: str = "") -> list[ev.StoredEvent]:
    """The number leads, as a narrow list cuts a title's end off."""
    title = parent.title or "untitled"
    return [
        ev.SessionRenamed(one_line(f"Fork {number}: {_NUMBERED.sub('', title)}", 200)),
        ev.SystemNote("fork", f"Forked from “{one_line(title, 60)}” ({parent.id[:8]}).", detail),
    ]


def _opening(
    sessions: Sessions, parent: SessionRuntime, at: int, model: str | None, here: Path | None
) -> list[ev.StoredEvent]:
    then = parent if at == parent.seq else _settings_at(sessions.log, parent.id, at)
    events = naming(parent, len(relatives(sessions.log, parent.id)))
    modes: list[Mode] = [then.mode, parent.mode]
    cwd, place = (
        _folder(sessions, parent),
        "the main checkout, " * bool(then.worktree or then.shared_worktree),
    )
    if here and not os.path.isdir(cwd):  # noqa: PTH112 - pathlib raises where it may not look
        cwd, place = str(here), ""
    if cwd != then.cwd:
        modes.append("ask")  # what was let run freely there was not meant for another folder
        message = f"The {'worktree' if place else f'folder {then.cwd}'} is gone, so this fork works in {place}{cwd}."
        events += [ev.WorktreeRemoved(cwd), ev.SystemNote("warning", message, for_model=True)]
    elif parent.worktree:
        message = f"It shares that session's worktree, on {parent.worktree.branch}."
        events.append(ev.SystemNote("worktree", message))
    if (mode := strictest(*modes)) != then.mode:
        events.append(ev.ModeChanged(mode))
    if (model := model or _usable(sessions, then.model, parent)) != then.model:
        events.append(ev.ModelChanged(model))
    return [*events, ev.SessionRead()]


def _settings_at(log: Log, session: str, at: int) -> SessionRuntime:
    """Right only about the folder, model and mode, and so much quicker than the whole fold."""
    state = RUNTIMES.newest(log, session, at) or SessionRuntime(session)
    for record in log.read(session, state.seq, at, _SETTINGS):
        apply(state, record)
    return state


def _folder(sessions: Sessions, parent: SessionRuntime) -> str:
    """The parent's, unless that is in a worktree which was deleted by hand."""
    if not os.path.isdir(parent.cwd):  # noqa: PTH112 - pathlib raises where it may not look
        for made in all_made(sessions.folders):
            if (moved := in_repository(parent.cwd, made.worktree)) != parent.cwd:
                return moved if os.path.isdir(moved) else made.worktree.repository  # noqa: PTH112
    return parent.cwd


def _usable(sessions: Sessions, model: str, parent: SessionRuntime) -> str:
    """The provider of a model that was given up may have left the config too."""
    if model != parent.model:
        with suppress(UsageError):
            resolve(sessions.settings(settings_folder(parent)), model)
            return model
    return parent.model


def settings_folder(parent: SessionRuntime) -> Path | None:
    """Its folder, unless that is gone or is another machine's."""
    return Path(parent.cwd) if os.path.isabs(parent.cwd) and os.path.isdir(parent.cwd) else None  # noqa: PTH112, PTH117
