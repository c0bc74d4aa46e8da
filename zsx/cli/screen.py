"""Starting the app."""

import gc
import sys
from contextlib import closing

from zsx.agent.options import WorkerOptions
from zsx.cli.hosts.choice import chosen
from zsx.cli.output import warn
from zsx.config.folders import Folders
from zsx.core.errors import UsageError
from zsx.core.host_names import split_id
from zsx.sessions.inputs import working_folder
from zsx.sessions.opening import find_anywhere, open_sessions


def open_app(
    session_id: str | None = None,
    *,
    detaches: bool = True,
    in_worktree: bool = False,
    agent: str | None = None,
) -> None:
    gc.disable()  # the app turns it back on once it has painted
    from zsx.ui.desk import Launch
    from zsx.ui.launch import run_app

    host, prefix = split_id(session_id or "")
    hosts = (*chosen.named, *filter(None, [host]))
    with closing(open_sessions(Folders.from_environment(), WorkerOptions(detaches), hosts)) as sessions:
        sessions.settings()
        session = None if session_id is None else find_anywhere(sessions, prefix, warn, host)
        if in_worktree:
            from zsx.sessions.worktrees.making import find_checkout

            find_checkout(working_folder())
        if agent is not None:
            from zsx.ui.agents import require_agent

            require_agent(sessions.settings(), agent)
        _require_terminal()
        launch = Launch(working_folder(), session, in_worktree=in_worktree, agent=agent, hosts=hosts)
        next_screen = run_app(sessions, launch)
    if next_screen == "demo":
        play_demo()


def play_demo() -> None:
    from zsx.demo.stage import demo_sessions
    from zsx.ui.desk import Launch
    from zsx.ui.launch import run_app

    _require_terminal()
    with demo_sessions() as (sessions, folder, first):
        run_app(sessions, Launch(folder, first, is_demo=True))


def _require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("The app needs a terminal. In a script, use `zsx run PROMPT` or `zsx ls`.")
