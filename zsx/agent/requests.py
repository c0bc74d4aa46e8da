"""Waiting for the user. Outside the worker a request is only an event, and its answer only a command."""

import asyncio

from zsx.core import events as ev
from zsx.core.commands import NO_LONGER_OPEN, Answer
from zsx.core.errors import Refusal
from zsx.core.values import Request
from zsx.store.journal import Journal


class Requests:
    def __init__(self, root: Journal) -> None:
        self._root = root
        self._waiting: dict[str, tuple[asyncio.Future[Answer], list[Journal]]] = {}

    async def ask(self, asker: Journal, request: Request) -> Answer:
        """A subagent's request is logged in its owner too, which is where the inbox looks."""
        journals = [asker] if asker is self._root else [asker, self._root]
        future = asyncio.Future[Answer]()
        self._waiting[request.id] = future, journals
        try:
            for journal in journals:
                journal.record(ev.RequestOpened(request))
            return await future
        finally:
            if request.id in self._waiting:
                self._close(ev.RequestClosed(request.id))

    def answer(self, answer: Answer) -> None:
        """The first answer wins."""
        future, _ = self._waiting.get(answer.request, (None, None))
        if future is None or future.done():
            raise Refusal(NO_LONGER_OPEN)
        self._close(ev.RequestClosed(answer.request, answer.choice, answer.text))
        future.set_result(answer)

    def _close(self, closed: ev.RequestClosed) -> None:
        for journal in self._waiting.pop(closed.id)[1]:
            journal.record(closed)
