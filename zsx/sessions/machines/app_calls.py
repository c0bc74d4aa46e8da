"""The calls that stand in for what the app reads of a session's machine. They are protocol, as in calls.py."""

import queue
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from zsx.core.errors import UsageError
from zsx.core.runtime import Job, SessionRuntime
from zsx.core.values import Mode
from zsx.sessions.changes.comments import Comment, prompt_of
from zsx.sessions.changes.values import ChangeSet, Scope
from zsx.sessions.host import Sessions
from zsx.sessions.machines.calls import call
from zsx.sessions.machines.paths import folder_named

_SCREEN_WAIT_S = 3
_LISTING_S = 3


class Defaults(NamedTuple):
    cwd: str
    model: str
    mode: Mode
    agent: str


@call
def defaults(sessions: Sessions, cwd: str) -> Defaults:
    settings = sessions.settings(folder := folder_named(cwd))
    return Defaults(str(folder), settings.model or "", settings.mode, settings.agent)


@call
def model_names(sessions: Sessions, cwd: str) -> list[str]:
    """The config's, and those that its providers list soon enough."""
    import asyncio

    from zsx.config.endpoints import Provider, providers
    from zsx.core.model import ModelError
    from zsx.providers.catalog import list_models

    settings = sessions.settings(folder_named(cwd))

    async def of(provider: Provider) -> list[str]:
        with suppress(ModelError, TimeoutError):
            return [
                f"{provider.name}/{it}" for it in await asyncio.wait_for(list_models(provider), _LISTING_S)
            ]
        return []

    async def of_all() -> list[list[str]]:
        return await asyncio.gather(*(of(it) for it in providers(settings).values() if not it.key_missing))

    names = [
        settings.model or "",
        *settings.models,
        *(name for each in asyncio.run(of_all()) for name in each),
    ]
    return [name for name in dict.fromkeys(names) if "/" in name]


@call
def agent_names(sessions: Sessions, cwd: str) -> list[str]:
    from zsx.sessions.agents import known_agents

    return [agent.name for agent in known_agents(sessions.settings(folder_named(cwd))) if agent.is_installed]


@call
def check_choice(sessions: Sessions, cwd: str, model: str, agent: str) -> None:
    sessions.check_model(model, folder_named(cwd), agent)


@call
def project_files(sessions: Sessions, cwd: str, most: int) -> list[str]:
    from zsx.tools.project_files import list_files

    return list(list_files(folder_named(cwd), most))


@call
def change_set(sessions: Sessions, session: str, scope: Scope) -> ChangeSet:
    from zsx.sessions.changes.reading import read_changes

    return read_changes(sessions, sessions.runtime(session), scope)


@call
def comments_as_prompt(sessions: Sessions, cwd: str, comments: list[Comment]) -> str:
    return prompt_of(comments, cwd, sessions.settings(Path(cwd)).permissions.deny)


@call
def job_tail(sessions: Sessions, session: str, job: str) -> tuple[str, bool]:
    from zsx.sessions.job_logs import log_tail

    return log_tail(_job(sessions.runtime(session), job))


@call
def job_ports(sessions: Sessions, session: str) -> dict[str, tuple[int, ...]]:
    from zsx.sessions.ports import JobProcess, listening_ports

    state = sessions.runtime(session)
    processes = {job.id: process for job in state.running_jobs if (process := JobProcess.of(state, job))}
    found = listening_ports(set(processes.values()))
    return {id: found[process] for id, process in processes.items()}


def _job(state: SessionRuntime, id: str) -> Job:
    if id not in state.jobs:
        raise UsageError("That job is no longer listed.")
    return state.jobs[id]


@call
def save_rules(sessions: Sessions, rules: tuple[str, ...]) -> None:
    from zsx.config.saving import save_allow_rules

    save_allow_rules(sessions.folders.config_file, rules)


@call
def take_up(sessions: Sessions, session: str) -> SessionRuntime:
    from zsx.sessions.agents import continue_session

    return sessions.runtime(continue_session(sessions, sessions.runtime(session)))


@call
def fork_before(sessions: Sessions, session: str, message: int | None) -> tuple[SessionRuntime, str]:
    """With the prompt that it goes back to before, if any."""
    from zsx.sessions.branches.forking import fork
    from zsx.sessions.branches.timeline import fork_point

    at, prompt = fork_point(sessions, session, message) if message else (None, "")
    return sessions.runtime(fork(sessions, session, at, here=Path.home())), prompt


@call
def remove_with_worktree(sessions: Sessions, session: str) -> str | None:
    from zsx.sessions.worktrees.removing import remove_session

    worktree = sessions.runtime(session).worktree
    return remove_session(sessions, session, worktree)


@call
def way_back(sessions: Sessions, session: str) -> str:
    """From its pane, which is revived if need be."""
    from zsx.sessions.panes import attachment

    return attachment(sessions, sessions.runtime(session)).way_back


def checksum(screen: str) -> int:
    return zlib.crc32(screen.encode(errors="replace"))


@call
def next_screen(sessions: Sessions, session: str, known: int) -> str | None:
    """Its pane's, once that has another `checksum`. None if it stays as it is for a while."""
    from zsx.sessions.panes import LiveScreen

    if (pane := sessions.logged_runtime(session).open_pane) is None:
        raise UsageError("Its pane is closed.")
    screens: queue.SimpleQueue[str] = queue.SimpleQueue()
    (live := LiveScreen(pane, screens.put)).start()
    try:
        while checksum(screen := screens.get(timeout=_SCREEN_WAIT_S)) == known:
            pass
    except queue.Empty:
        return None
    finally:
        live.stop()
    return screen
