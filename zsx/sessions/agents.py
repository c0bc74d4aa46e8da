"""The agents that a session can be started with, and going on with a watched session in its own agent."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from zsx.config.agents import acp_agent, acp_agents
from zsx.config.settings import Settings
from zsx.core import events as ev
from zsx.core.driven import NATIVE, ConversationLinked
from zsx.core.errors import UsageError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.workers.locks import try_lock
from zsx.store.journal import Journal, new_id

if TYPE_CHECKING:
    from zsx.sessions.host import Sessions


class KnownAgent(NamedTuple):
    name: str
    label: str
    is_installed: bool
    how_to_get: str  # a shell line; empty where zsx knows of none
    command: tuple[str, ...] = ()


def known_agents(settings: Settings) -> list[KnownAgent]:
    others = (
        KnownAgent(each.name, each.label, bool(each.program), each.how_to_get, (each.command, *each.args))
        for each in acp_agents(settings.agents).values()
    )
    return [KnownAgent(NATIVE, NATIVE, True, ""), *others]


def why_not_continue(settings: Settings, state: SessionRuntime) -> str | None:
    id = state.id[:8]
    if state.owner:
        return f"{state.id} is a subagent. Continue its session, {state.owner}."
    if not state.is_watched:
        return f"zsx runs this session already. Send it a prompt: `zsx send {id} TEXT`."
    if state.agent not in acp_agents(settings.agents) or not state.native_id:
        return (
            f"zsx has no ACP command for {state.agent}. Set agents.{state.agent}.command,"
            f" resume it in {state.agent} itself, or go on in zsx with a fork: `zsx fork {id}`."
        )
    agent = acp_agent(settings.agents, state.agent)
    if state.agent_open:
        return f"{agent.label} still has this session open. Quit it there first, or run `zsx fork {id}`."
    if not (Path(state.cwd).is_absolute() and Path(state.cwd).is_dir()):
        return f"Its folder, {state.cwd}, is gone. Restore it, or run `zsx fork {id}` in another."
    try:
        agent.require_program()
    except UsageError as error:
        return str(error)
    return None


def continue_session(sessions: "Sessions", state: SessionRuntime) -> str:
    """The id of the ACP session that goes on with a watched one. It starts no agent."""
    from zsx.drivers.elsewhere import catch_up
    from zsx.sessions.watching.transcripts import IndexedTranscripts

    if state.kind == "acp":
        return state.id
    cwd = Path(state.cwd)
    settings = sessions.settings(cwd if cwd.is_absolute() else None)
    if reason := why_not_continue(settings, state):
        raise UsageError(reason)
    assert state.native_id
    wanted = ("acp", state.agent, state.native_id)
    earlier = [own.id for own in sessions.own_runtimes() if (own.kind, own.agent, own.native_id) == wanted]
    session = earlier[0] if earlier else new_id()
    if lock := try_lock(sessions.folders, session):  # or its worker catches up, before the next prompt
        try:
            if not earlier:
                opening = ev.SessionStarted(state.cwd, "", settings.mode, state.title, "acp", state.agent)
                for record in sessions.log.append(session, [opening, ConversationLinked(state.native_id)]):
                    sessions.queue.put(record)
            with closing(IndexedTranscripts(sessions.folders)) as transcripts:
                catch_up(Journal(sessions.log, session, sessions.queue.put), transcripts)
        finally:
            lock.release()
    sessions.mark_read(session)
    return session
