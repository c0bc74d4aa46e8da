"""Telling which session a process runs, for agents that leave no pid or lock behind.

It is a guess, from the surest sign to the weakest. A process runs one session, written since it started.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from zsx.sources.process_table import Process, children_of, command_of, processes
from zsx.sources.source import Presence, Sought

CLOCK_SLACK_MS = 250  # by which a process may seem to start after what it wrote
_TOOL_START_MS = 2000  # from the record of a call to the start of its process
_AGENT_START_MS = 20_000  # from the start of an agent to that of its session
_TERMINAL_CLOCK_MS = 9000  # Linux renews a terminal's time only every eight seconds
_SHORTEST_ID = 8


def presence_by_folder(
    is_agent: Callable[[list[str]], bool], sought: Sequence[Sought]
) -> dict[str, Presence]:
    """`is_agent` is given a process's arguments."""
    return presence_among(processes(is_agent) if sought else [], sought)


def presence_among(
    agents: Sequence[Process],
    sought: Sequence[Sought],
    fits: Callable[[Process, Sought], bool] = lambda agent, session: True,
) -> dict[str, Presence]:
    """A process gets a session that it does not seem to fit only if there is no other for it."""
    since = min((agent.started for agent in agents), default=float("inf")) - CLOCK_SLACK_MS
    sessions = [
        each._replace(cwd=os.path.realpath(each.cwd))
        for each in sought
        if each.updated_at >= since and os.path.isabs(each.cwd) and "\0" not in each.cwd
    ]
    agents = [agent for agent in agents if not _is_wrapper(agent, agents, sessions)]
    runs = _running_tools(agents, sessions)
    # The newest has the fewest sessions to choose from, so it chooses first.
    rest = sorted((agent for agent in agents if agent.pid not in runs), key=lambda agent: -agent.started)

    def free_for(agent: Process) -> list[Sought]:
        free = [each for each in sessions if could_run(agent, each) and each not in runs.values()]
        return [each for each in free if fits(agent, each)] or ([] if agent.pid in runs else free)

    for sign in (_named, _begun_with):
        for agent in rest:
            if agent.pid not in runs and (own := sign(agent, free_for(agent))):
                runs[agent.pid] = own
    for agent in sorted(rest, key=lambda agent: agent.pid in runs):
        own = runs.get(agent.pid)
        if own and own.at_work:  # nobody leaves a session in the middle of a turn
            continue
        later = [each for each in free_for(agent) if not own or each.updated_at > own.updated_at]
        if later := [each for each in later if not was_idle(agent, each.started_at)]:
            runs[agent.pid] = max(later, key=lambda each: each.updated_at)
    return {session.native_id: Presence(pid=pid, is_guess=True) for pid, session in runs.items()}


def could_run(agent: Process, session: Sought) -> bool:
    return session.cwd == agent.cwd and session.updated_at >= agent.started - CLOCK_SLACK_MS


def _is_wrapper(agent: Process, agents: Sequence[Process], sessions: list[Sought]) -> bool:
    """A launcher passes its arguments on, or has no session. An agent starts another from within its own."""
    command = command_of(agent.arguments)
    is_script = command != agent.arguments  # one that was renamed has lost its arguments
    times = [at for each in sessions if each.cwd == agent.cwd for at in (each.started_at, each.updated_at)]
    return any(
        (is_script and command[1:] == command_of(child.arguments)[1:])
        or not any(agent.started <= at < child.started for at in times)
        for child in agents
        if child.parent == agent.pid
    )


def _running_tools(agents: Sequence[Process], sessions: list[Sought]) -> dict[int, Sought]:
    """A command starts just after its call is recorded, and in its session's folder."""
    at_work = [each for each in sessions if each.at_work]
    matches = [
        (abs(delay), agent.pid, session)
        for agent in (agents if at_work else ())
        for child in children_of(agent.pid)
        for session in at_work
        if session.cwd in (agent.cwd, child.cwd)
        and session.updated_at >= agent.started
        and -CLOCK_SLACK_MS <= (delay := child.started - session.updated_at) <= _TOOL_START_MS
    ]
    runs: dict[int, Sought] = {}
    for _, pid, session in sorted(matches):
        if pid not in runs and session not in runs.values():
            runs[pid] = session
    return runs


def _named(agent: Process, sessions: list[Sought]) -> Sought | None:
    words = {word.rpartition("=")[2] for word in agent.arguments[1:]}
    named = (each for each in sessions if len(each.native_id) >= _SHORTEST_ID and each.native_id in words)
    return next(named, None)


def _begun_with(agent: Process, sessions: list[Sought]) -> Sought | None:
    begun = (each for each in sessions if 0 <= each.started_at - agent.started <= _AGENT_START_MS)
    return min(begun, key=lambda each: each.started_at, default=None)


def was_idle(agent: Process, since: int) -> bool:
    """Whether it has a screen, and has drawn nothing on it from that time on."""
    with suppress(OSError):
        if agent.terminal:
            return agent.started < os.stat(agent.terminal).st_mtime * 1000 < since - _TERMINAL_CLOCK_MS
    return False
