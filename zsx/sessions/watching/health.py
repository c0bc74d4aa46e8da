"""What was found of each agent, and what could not be read."""

from collections import Counter
from contextlib import closing
from typing import NamedTuple

from zsx.core.driven import NATIVE
from zsx.sessions.searching.indexing import text_index
from zsx.sessions.watching.cursors import CURSOR
from zsx.sessions.watching.indexing import OnProgress
from zsx.sessions.watching.watched import Watched
from zsx.sources.reading import Problem
from zsx.store.index import Index
from zsx.store.text_index import TextIndex


class Skipped(NamedTuple):
    path: str
    part: str  # which session of a database
    count_in_all: int
    first: list[Problem]


class Health(NamedTuple):
    sessions: Counter[str]  # by agent
    unreadable: dict[str, str]  # path -> why
    skipped: list[Skipped]


def check_up(watched: Watched, on_progress: OnProgress | None) -> Health:
    """An index that is damaged where nothing has looked yet is rebuilt too."""
    watched.using_index(Index.verify)
    with closing(text_index(watched)) as search:
        search.run(TextIndex.verify)
    watched.refresh(on_progress=on_progress)
    return watched.using_index(lambda index: _health(watched, index))


def _health(watched: Watched, index: Index) -> Health:
    files = sorted((row for row in index.files() if row.agent != NATIVE), key=lambda row: row.key)
    unreadable = {row.path: row.problem for row in files if row.problem}
    cursors, skipped = index.cursors("fold"), []
    for row in files:
        if row.id in cursors and (cursor := index.decoded(cursors[row.id], CURSOR)).skipped:
            skipped.append(Skipped(row.path, row.part, cursor.skipped, cursor.problems))
    sessions = Counter(each.state.agent for each in watched.stored(index, index.sessions()).values() if each)
    return Health(sessions, unreadable | watched.backlog(index, None).unreadable, skipped)
