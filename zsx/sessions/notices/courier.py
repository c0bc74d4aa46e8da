"""A short-lived process that gives a session's new notices, for a caller that must not wait: a hook, or an agent.

A hook imports this module, so it loads the rest only in the new process.
"""

import os
import sys
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from zsx.config.folders import Folders

if TYPE_CHECKING:
    from zsx.core.runtime import SessionRuntime
    from zsx.sessions.host import Sessions

_PATIENCE_S = 5  # a hook runs before its agent has written the transcript's last lines
_LOOK_EVERY_S = 0.25
_SLACK_MS = 10_000  # Claude Code runs its hook about 6 s into a wait


def dispatch(folders: Folders, session: str) -> None:
    """`session` is an id, or AGENT:ID with that agent's own id."""
    import subprocess

    since = time.time_ns() // 1_000_000 - _SLACK_MS
    with suppress(OSError):
        process = subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", __name__, session, str(since), *map(str, folders)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        process.returncode = 0  # nobody waits for it


def after_hook(signals: str, agent: str, native_id: str) -> None:
    from pathlib import Path

    from zsx.sessions.notices.claims import APP, Claims

    folders = Folders.from_environment()
    if str(folders.signals) != signals:  # the hooks were installed with a ZSX_HOME that the agent lacks
        folders = Folders.under(Path(signals).parent)
    if not Claims(folders).is_present(APP):
        dispatch(folders, f"{agent}:{native_id}")


def _main() -> None:
    from zsx.sessions.system import leave_parent

    leave_parent()  # in the agent's tree, it would pass for one of its commands
    from pathlib import Path

    from zsx.sessions.host import Sessions
    from zsx.sessions.notices import tmux
    from zsx.sessions.notices.announcer import Announcer
    from zsx.sessions.notices.due import notices_of
    from zsx.sessions.twins.finding import row_of

    name, since, *places = sys.argv[1:]
    is_hook = ":" in name
    os.chdir("/")
    with closing(Sessions(folders := Folders(*map(Path, places)))) as sessions:
        announcer, deadline = Announcer(folders), time.monotonic() + _PATIENCE_S
        while True:
            state = _look(sessions, name)
            if is_hook and state and row_of(sessions, state.id) != state.id:
                return  # zsx drives it, and its worker gives the notices
            due = [each for each in notices_of(state) if each.at >= int(since)] if state else []
            # The agent has just been heard from, so if it looks dead, zsx has failed to find its process.
            due = [each for each in due if each.event != "interrupted"]
            due = [each for each in due if not announcer.claims.is_taken(each.key)]
            if due or not is_hook or time.monotonic() > deadline:
                break
            time.sleep(_LOOK_EVERY_S)
    if is_hook and tmux.is_pane_in_sight():
        for notice in due:  # the user is at the agent's own pane
            announcer.claims.take(notice.key)
    elif state:
        announcer.offer(state.id, due)


def _look(sessions: "Sessions", name: str) -> "SessionRuntime | None":
    from zsx.sessions.watching.marks import apply_marks
    from zsx.sources.scribe import session_id

    agent, _, native_id = name.partition(":")
    if not native_id:
        return sessions.runtime(name)
    watched = sessions.watched
    watched.refresh_briefly()
    state = watched.runtime(session_id(agent, native_id))
    state = watched.runtime(state.owner) if state and state.owner else state
    return None if state is None or apply_marks(sessions.log, [state]) else state


if __name__ == "__main__":
    _main()
