import tempfile
from contextlib import closing
from pathlib import Path

from zsx.config.folders import Folders
from zsx.sessions import views
from zsx.sessions.host import Sessions


def listed(sessions):
    """By the agent's own id."""
    return {state.native_id: state for state in sessions.runtimes()}


def in_full(sessions):
    """All that can be seen of every session and subagent, and what was spent."""
    found = {}
    for listed in sessions.runtimes():
        for id in (listed.id, *listed.subagents):
            state = sessions.runtime(id)
            found[id] = views.detail(state, sessions.records(state))
    spent = {}
    for row in sessions.spending():
        spent[row.session] = spent.get(row.session, 0) + row.spend.total
    return found, spent


def read_afresh():
    with tempfile.TemporaryDirectory() as home, closing(Sessions(Folders.under(Path(home)))) as sessions:
        return in_full(sessions)


def texts(sessions, state):
    return [message["text"] for message in views.detail(state, sessions.records(state))["messages"]]
