"""Waiting for the user. Outside the worker a request is only an event, and its answer only a command."""

import asyncio

from zsx.core import events as ev
from zsx.core.commands import Answer
from zsx.core.values import Request
from zsx.store.journal import Journal


class Requests:
    def __init__(self, root: Journal) -> None:
        self._root = root
        self._waiting: dict[str, asyncio.Future[Answer]] = {}

    async def ask(self, asker: Journal, request: Request) -> Answer:
        """A subagent's request is logged in its owner too, which is where the inbox looks."""
        journals = [asker] if asker is self._root else [asker, self._root]
        future = self._waiting[request.id] = asyncio.Future[Answer]()
        closed = ev.RequestClosed(request.id)
        try:
            for journal in journals:
                journal.record(ev.RequestOpened(request))
            answer = await future
            closed = ev.RequestClosed(request.id, answer.choice, answer.text)
            return answer
        finally:
            del self._waiting[request.id]
            for journal in journals:
                journal.record(closed)

    def answer(self, answer: Answer) -> None:
        """The first answer wins."""
        future = self._waiting.get(answer.request)
        if future and not future.done():
            future.set_result(answer)
