"""The app's side of search: one thread keeps the index current, and another asks it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from zsx.core.errors import ZsxError
from zsx.sessions.searching.finding import Hit, find
from zsx.sessions.searching.indexing import text_index
from zsx.sessions.searching.keeping import Keeper
from zsx.store.phrases import Phrase

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_LOOK_S = 0.4
_SCAN_LOOK_S = 2  # while the agents' files are first read, each look may start a process


class Question(NamedTuple):
    text: str = ""
    limit: int = 0


class Answer(NamedTuple):
    question: Question
    hits: list[Hit]
    problem: str | None = None
    is_partial: bool = True  # the index had not caught up when it was asked


_running: dict["ZsxApp", "Searcher"] = {}


def searcher_of(app: "ZsxApp") -> "Searcher":
    if app not in _running:
        _running[app] = Searcher(app)
    return _running[app]


class Searcher:
    """It runs while someone listens, and after that until the index is built."""

    def __init__(self, app: "ZsxApp") -> None:
        self.on_news: Callable[[], object] | None = None
        self.answer = Answer(Question(), [])
        self._has_looked = False  # at all that there is
        self.problem: str | None = None  # with the index
        self.keeper = Keeper(app.desk.sessions)
        self._app, self._index = app, text_index(app.desk.sessions.watched)
        self._question = Question()
        self._asked, self._wanted = asyncio.Event(), asyncio.Event()
        app.run_worker(self._run, group="searcher")  # type: ignore[arg-type]

    def listen(self, on_news: Callable[[], object] | None) -> None:
        self.on_news, self._question, self.answer = on_news, Question(), Answer(Question(), [])
        self._wanted.set()

    def ask(self, question: Question) -> None:
        """Of those that come while another is being answered, only the last is."""
        self._question = question
        self._asked.set()

    async def _run(self) -> None:
        keeping, asking = ThreadPoolExecutor(1, "zsx-search-index"), ThreadPoolExecutor(1, "zsx-search")
        try:
            async with asyncio.TaskGroup() as tasks:
                answering = tasks.create_task(self._answer(asking))
                await self._keep(keeping)
                del _running[self._app]  # now, so that a dialog which opens meanwhile starts another
                answering.cancel()
        finally:
            if _running.get(self._app) is self:
                del _running[self._app]
            for thread, close in ((keeping, self.keeper.close), (asking, self._index.close)):
                thread.submit(close)
                thread.shutdown(wait=False)

    async def _keep(self, thread: ThreadPoolExecutor) -> None:
        is_scanning = False
        while self.on_news or self.keeper.progress or is_scanning:
            self._wanted.clear()
            is_scanning = bool(self._app.desk.board.scanning.total)
            try:
                has_changed = await asyncio.wrap_future(thread.submit(self.keeper.step))
                problem = self.keeper.failure
            except ZsxError as error:
                has_changed, problem = False, str(error)
            if has_changed or not self._has_looked or problem != self.problem:
                self.problem = problem
                self._asked.set()
            self._has_looked = not is_scanning
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), _SCAN_LOOK_S if is_scanning else _LOOK_S)

    async def _answer(self, thread: ThreadPoolExecutor) -> None:
        while await self._asked.wait():
            self._asked.clear()
            is_partial = not self._has_looked or self.keeper.progress is not None
            answer = await asyncio.wrap_future(thread.submit(self._find, self._question))
            if self.on_news:
                self.answer = answer._replace(is_partial=is_partial)
                self.on_news()

    def _find(self, question: Question) -> Answer:
        if not question.text:
            return Answer(question, [])
        try:
            sessions, phrase = self._app.desk.sessions, Phrase(question.text)
            hits = self._index.run(
                lambda index: find(sessions, index, phrase, question.limit, self.keeper.is_valid)
            )
        except ZsxError as error:
            return Answer(question, [], str(error))
        return Answer(question, hits)
