"""All that a client can have a relay do. Names, arguments and results are the protocol: only add to them.

A call runs on the relay's machine, with its `Sessions`. Its annotations say how both sides decode it.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

from msgspec.structs import replace

from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.driven import NATIVE
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Mode
from zsx.sessions.following import wait_for_rest
from zsx.sessions.host import Sessions
from zsx.sessions.machines.paths import folder_named
from zsx.sessions.watching.spending import Spending
from zsx.store.phrases import Phrase

CALLS: dict[str, Callable[..., Any]] = {}
_F = TypeVar("_F", bound=Callable[..., Any])
_Hit = tuple[str, tuple[str, int, int, str, str, str | None], tuple[str, str, str]]  # as in finding.Hit


def call(function: _F) -> _F:
    CALLS[function.__name__] = function
    return function


@call
def send(sessions: Sessions, session: str, command: cmd.Command) -> int:
    """The relay runs these one at a time for each session, in order."""
    if isinstance(command, cmd.Prompt):
        sessions.require_session(session)
        if command.id in (state := sessions.logged_runtime(session)).prompt_ids:
            return state.seq
        sessions.check_ready(state)
    return sessions.send(session, command).wait()


@call
def create(
    sessions: Sessions,
    cwd: str,
    task: str,
    model: str | None = None,
    mode: Mode | None = None,
    agent: str | None = None,
    title: str = "",
    in_worktree: bool = False,
) -> SessionRuntime:
    """What is None is as that machine's config says."""
    settings = sessions.settings(folder := folder_named(cwd))
    agent, mode = agent or settings.agent, mode or settings.mode
    if not (model := model or (settings.model if agent == NATIVE else "") or "") and agent == NATIVE:
        raise UsageError("No model is set there. Name one, or set `model` in that machine's config.toml.")
    if not in_worktree:
        return sessions.runtime(sessions.create(folder, model, mode, title, agent))
    from zsx.sessions.worktrees.making import create_in_worktree

    return sessions.runtime(create_in_worktree(sessions, folder, model, mode, task, title, agent=agent))


@call
def find(sessions: Sessions, prefix: str) -> str:
    return sessions.find(prefix)


@call
def runtime(sessions: Sessions, session: str, at: int) -> SessionRuntime:
    return sessions.runtime(session, at)


@call
def runtimes(sessions: Sessions, since: int, hidden_too: bool) -> list[SessionRuntime]:
    return sessions.runtimes(since=since, hidden_too=hidden_too)


@call
def spending(sessions: Sessions, since: int, until: int) -> list[Spending]:
    return sessions.spending(since, until)


@call
def search(
    sessions: Sessions,
    text: str,
    limit: int,
    agents: Sequence[str],
    projects: Sequence[str],
    session: str | None,
) -> tuple[list[SessionRuntime], list[_Hit]]:
    """The hits' sessions, each once, and the hits."""
    from zsx.sessions.searching import asking

    hits = asking.search(sessions, Phrase(text), limit, asking.Scope(agents, projects, session))
    states = {hit.session.id: replace(hit.session, messages=[]) for hit in hits}
    return list(states.values()), [(hit.session.id, hit[1:7], hit.snippet) for hit in hits]


@call
def read(sessions: Sessions, session: str, after: int, to: int, limit: int) -> list[ev.Record]:
    return list(islice(sessions.read(session, after, to), limit))


@call
def messages_before(sessions: Sessions, session: str, seq: int, limit: int) -> list[ev.Record]:
    return sessions.messages_before(session, seq, limit)


@call
def messages_after(sessions: Sessions, session: str, seq: int, limit: int) -> list[ev.Record]:
    return sessions.messages_after(session, seq, limit)


@call
def rests_within(sessions: Sessions, session: str, timeout_s: float, until_turn_ends: bool) -> bool:
    return wait_for_rest(sessions, session, timeout_s, until_turn_ends=until_turn_ends)


@call
def rename(sessions: Sessions, session: str, title: str) -> None:
    sessions.rename(session, title)


@call
def mark_read(sessions: Sessions, session: str, to: int) -> None:
    sessions.mark_read(session, to)


@call
def set_attention(sessions: Sessions, session: str, event: ev.AttentionRaised | ev.AttentionCleared) -> None:
    sessions.set_attention(session, event)


@call
def archive(sessions: Sessions, session: str, reason: str) -> None:
    sessions.archive(session, reason)


@call
def remove(sessions: Sessions, session: str) -> None:
    sessions.remove(session)


@call
def shut_down(sessions: Sessions, ids: list[str]) -> None:
    sessions.shut_down(ids)
