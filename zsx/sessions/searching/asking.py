"""One whole search, for a caller that can wait for the index."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from zsx.sessions.filters import projects_named
from zsx.sessions.host import Sessions
from zsx.sessions.searching.finding import Hit, find
from zsx.sessions.searching.indexing import catch_up, text_index
from zsx.sessions.watching.indexing import OnProgress
from zsx.store.phrases import Phrase
from zsx.store.text_index import Chunk, TextIndex


class Scope(NamedTuple):
    agents: Sequence[str] = ()
    projects: Sequence[str] = ()
    session: str | None = None


def search(
    sessions: Sessions, phrase: Phrase, limit: int, scope: Scope, on_progress: OnProgress | None = None
) -> list[Hit]:
    with closing(text_index(sessions.watched)) as mending:
        sessions.refresh()
        sessions.is_monitored = True  # one look at the agents' files is enough
        wanted = _filter(sessions, scope)

        def look(index: TextIndex) -> list[Hit]:
            catch_up(sessions, index, on_progress)
            return find(sessions, index, phrase, limit, wanted)

        return mending.run(look)


def _filter(sessions: Sessions, scope: Scope) -> Callable[[Chunk], bool]:
    only = None if scope.session is None else sessions.find(scope.session)
    if not (agents := set(map(str.lower, scope.agents))) and not scope.projects:
        return lambda chunk: only in (None, chunk.session, chunk.thread)
    states = [state for state in sessions.runtimes() if not agents or state.agent.lower() in agents]
    folders = {state.cwd for state in states}
    if scope.projects:
        folders = {cwd for name in scope.projects for cwd in projects_named(name, folders)}
    chosen = {state.id for state in states if state.cwd in folders}
    return lambda chunk: chunk.session in chosen and only in (None, chunk.session, chunk.thread)
