"""Which sessions a living Gemini CLI has open. It leaves no pid or lock that says so."""

import os
import re
from collections.abc import Sequence

from zsx.sources.gemini.projects import hash_of
from zsx.sources.guessing import CLOCK_SLACK_MS, could_run, presence_among
from zsx.sources.process_table import command_of, processes
from zsx.sources.scribe import moment
from zsx.sources.source import Presence, Sought, head_of

_SCRIPTS = ("/gemini-cli/dist/index.js", "/gemini-cli/bundle/gemini.js")
_CHORES = frozenset({"mcp", "extensions", "skills", "hooks", "gemma", "models", "--version", "--help"})
_START = re.compile(rb'"startTime": ?"([^"]+)"')
_SERVING = frozenset({"--acp", "--experimental-acp"})


def presence(sought: Sequence[Sought]) -> dict[str, Presence]:
    if not (agents := processes(_is_gemini)):
        return {}
    # An older version's session may tell its folder only by the hash that it lies under.
    folders = {hash_of(agent.cwd): agent.cwd for agent in agents}
    earliest = min(agent.started for agent in agents) - CLOCK_SLACK_MS
    sought = [
        each._replace(cwd=each.cwd or folders.get(_project(each), ""), started_at=_opened_at(each))
        for each in sought
        if each.updated_at >= earliest
    ]
    found = presence_among(agents, sought)
    for agent in agents:
        if _SERVING.intersection(agent.arguments):  # an editor's, which runs any number of sessions
            served = (each.native_id for each in sought if could_run(agent, each))
            found = dict.fromkeys(served, Presence(pid=agent.pid, is_guess=True)) | found
    return found


def _project(session: Sought) -> str:
    return os.path.basename(session.path.rpartition("/chats/")[0])


def _opened_at(session: Sought) -> int:
    """Its header is written as the agent starts, which may be long before the first prompt."""
    if start := _START.search(head_of(session.path, 512)):
        return moment(start[1].decode(errors="replace")) or session.started_at
    return session.started_at


def _is_gemini(arguments: list[str]) -> bool:
    program, *rest = command_of(arguments) or [""]
    is_named = os.path.basename(program) in ("gemini", "gemini.js") or program.endswith(_SCRIPTS)
    return is_named and _CHORES.isdisjoint(rest[:1])
