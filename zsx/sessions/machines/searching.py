"""Search on other machines. Each looks in its own index."""

from collections.abc import Iterable

from zsx.core.text import terminal_safe
from zsx.sessions.machines import calls
from zsx.sessions.machines.machine import Machine
from zsx.sessions.searching.asking import Scope
from zsx.sessions.searching.finding import Hit, Snippet, newest


def search_on(machine: Machine, text: str, limit: int, scope: Scope | None = None) -> list[Hit]:
    """It waits, as `Machine.call` does. Each hit's session has its `host`."""
    states, places = machine.call(calls.search, text, limit, *(scope or Scope()))
    known = {state.id: machine.note(state) for state in states}
    safe = terminal_safe  # a snippet is drawn as it is
    return [
        Hit(known[id], safe(thread), seq, at, role, safe(kind), call_id, Snippet(*map(safe, snippet)))
        for id, (thread, seq, at, role, kind, call_id), snippet in places
        if id in known
    ]


def merged(lists: Iterable[list[Hit]], limit: int) -> list[Hit]:
    """Newest first. Of a session that two machines have, the first list's hits are kept."""
    holders: dict[str, str | None] = {}
    hits = (hit for each in lists for hit in each)
    return newest(
        [hit for hit in hits if holders.setdefault(hit.session.id, hit.session.host) == hit.session.host],
        limit,
    )
