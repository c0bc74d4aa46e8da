"""What the parts of the bridge share, and how they send."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from zsx.config.chat import ChatSettings
from zsx.config.settings import Settings, load_settings
from zsx.core.errors import ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.remote.chat.cards import Cards
from zsx.remote.chat.phrases import PHRASES
from zsx.remote.chat.routing import place_in
from zsx.remote.chat.service import Card, ChatService, Rejected, Unsent, Withdrawn
from zsx.sessions.host import Sessions
from zsx.sessions.panes import screen_of
from zsx.store.chats import Chats, Thread

_Result = TypeVar("_Result")
TRIES_AT_S = (0.0, 5.0, 15.0)


class Context:
    def __init__(
        self,
        sessions: Sessions,
        service: ChatService,
        table: Callable[[Settings], ChatSettings],
        report: Callable[[str], None],
    ) -> None:
        self.sessions, self.service, self.report, self._table = sessions, service, report, table
        self.chats = Chats(sessions.log.database)
        self.marked: dict[str, frozenset[int]] = {}  # the options of each open question, by its id
        self.is_closing = threading.Event()
        self._read_settings()

    def admits(self, user: str) -> bool:
        """It reads the file each time, so that adding or removing a user needs no restart."""
        try:
            self._read_settings()
        except ZsxError as error:
            self.report(f"{error} The earlier settings stay in force.")
        return user in self.settings.users

    def persist(self, send: Callable[[], _Result]) -> _Result:
        began = time.monotonic()
        for next_try in TRIES_AT_S[1:]:
            try:
                return send()
            except Unsent as error:
                if self.is_closing.wait(max(error.wait_s, began + next_try - time.monotonic())):
                    raise
        return send()

    def post(self, thread: Thread, card: Card, key: str, quoting: str = "") -> str:
        """Raises Withdrawn only when the thread's root is gone."""
        if quoting not in ("", thread.root):
            with suppress(Withdrawn):
                return self.persist(lambda: self.service.post(place_in(thread, quoting), card, key))
        return self.persist(lambda: self.service.post(place_in(thread), card, key))

    def remark(self, thread: Thread, card: Card, key: str, quoting: str) -> None:
        """For what is not worth keeping until the service is back."""
        try:
            self.post(thread, card, key, quoting)
        except (Unsent, Rejected) as error:
            self.report(str(error))

    def screen(self, state: SessionRuntime) -> str:
        with suppress(ZsxError):
            return screen_of(state) if state.open_pane else ""
        return ""

    def _read_settings(self) -> None:
        """The user's own, as a repository has no say in who may reach this machine."""
        settings = load_settings(self.sessions.folders.config_file)
        self.settings = self._table(settings)
        self.cards = Cards(PHRASES[self.settings.language], settings.web, self.service.fits)
