"""Stepping through another machine's messages, which come on a thread, a page ahead of the reader."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from zsx.core.errors import ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.sessions.machines import calls
from zsx.ui.transcript.paging import NotLoadedError, Page, Pager

if TYPE_CHECKING:
    from zsx.ui.hosts.links import Links

_PAGE = 100
_PAGES_KEPT = 40
_LATEST_KEPT = 1000


class RemotePager(Pager):
    def __init__(self, runtime: SessionRuntime, links: "Links") -> None:
        super().__init__(runtime, links.sessions)
        self._links, self._host = links, runtime.host or ""
        self._pages = deque(maxlen=_PAGES_KEPT)
        self._latest = Page(1, 0, [])  # with those that have since left the runtime
        self._asking: set[Callable[[int], Page]] = set()
        self._problem = ""

    @property
    def why_missing(self) -> str:
        if self._host in self._links.down:
            return f"more when {self._host} is back"
        return self._problem or "loading"

    def try_again(self) -> None:
        self._problem = ""

    async def load(self, seq: int) -> None:
        if not self._held(seq):
            self._pages.appendleft(await asyncio.to_thread(self._fetch_back, seq))

    def _page_with(self, seq: int) -> Page | None:
        if page := self._held(seq):
            if page.first > 1 and not self._held(page.first - 1):
                self._ask(self._fetch_back, page.first - 1)
            if page is not self._latest and page.last < self._runtime.seq and not self._held(page.last + 1):
                self._ask(self._fetch_on, page.last + 1)
        return page

    def _held(self, seq: int) -> Page | None:
        runtime, kept = self._runtime, self._latest
        if kept.last != runtime.seq and (new := super()._page_with(runtime.seq)):
            if new.first <= kept.last + 1 and len(kept.records) < _LATEST_KEPT:
                earlier = [record for record in kept.records if record.seq < new.first]
                self._latest = Page(min(kept.first, new.first), new.last, [*earlier, *new.records])
            else:
                self._pages.appendleft(kept)
                self._latest = new._replace(records=list(new.records))
        return next((page for page in (self._latest, *self._pages) if page.first <= seq <= page.last), None)

    def _read_back(self, last: int) -> Page:
        self._ask(self._fetch_back, last)
        raise NotLoadedError

    def _read_on(self, first: int) -> Page:
        self._ask(self._fetch_on, first)
        raise NotLoadedError

    def _fetch_back(self, last: int) -> Page:
        records = self._links.machine(self._host).call(
            calls.messages_before, self._runtime.id, last + 1, _PAGE
        )
        return Page(records[0].seq if len(records) == _PAGE else 1, last, records)

    def _fetch_on(self, first: int) -> Page:
        end = self._runtime.seq  # before asking, as more may be written meanwhile
        read = self._links.machine(self._host).call(calls.messages_after, self._runtime.id, first - 1, _PAGE)
        records = [record for record in read if record.seq <= end]
        return Page(first, records[-1].seq if len(records) == _PAGE else end, records)

    def _ask(self, fetch: Callable[[int], Page], seq: int) -> None:
        def keep(page: Page | ZsxError) -> None:
            self._asking.discard(fetch)
            if isinstance(page, ZsxError):
                self._problem = str(page)
            else:
                self._pages.appendleft(page)
            self._links.redraw()

        def run() -> None:
            page: Page | ZsxError
            try:
                page = fetch(seq)
            except ZsxError as error:
                page = error
            self._links.hand_over(lambda: keep(page))

        if not (fetch in self._asking or self._problem or self._host in self._links.down):
            self._asking.add(fetch)
            threading.Thread(target=run, name="zsx-paging", daemon=True).start()
