"""Seeing each notice through, on a thread of its own.

Whoever has the session in sight claims the notice at once, and says nothing. Other apps wait a moment before
they try, and a process with no screen waits longer while an app is open.
"""

import threading
import time
from collections.abc import Iterable
from pathlib import Path

from zsx.agent.configuration import settings_near
from zsx.config.folders import Folders
from zsx.config.settings import Settings, load_settings
from zsx.core.errors import ZsxError
from zsx.sessions.notices.claims import APP, Claims
from zsx.sessions.notices.due import Notice

_FOR_AN_APP_S = 4.0  # one that takes longer is suspended, or on its way out
_LOOK_EVERY_S = 0.1


class Announcer:
    """As it is, for a process with no screen, which lives on until its notices are out."""

    holds_up_exit = True

    def __init__(self, folders: Folders) -> None:
        self.folders, self.claims = folders, Claims(folders)
        self.cwd: Path | None = None  # of its one session, if it has one: that repository's settings apply
        self._due: dict[str, set[str]] = {}  # keys, by session

    def offer(self, session: str, notices: Iterable[Notice]) -> None:
        """All that the session now calls for: one that is left out is dropped, unless it has gone out."""
        by_key, before = {notice.key: notice for notice in notices}, self._due.get(session, ())
        if not by_key:
            self._due.pop(session, None)
            return
        self._due[session] = set(by_key)
        for key, notice in by_key.items():
            if key not in before:
                threading.Thread(
                    target=self._see_to, args=(notice,), name="zsx-notice", daemon=not self.holds_up_exit
                ).start()

    def is_in_sight(self, notice: Notice) -> bool:
        return self.claims.is_present(notice.session)

    def give_way(self, notice: Notice) -> None:
        deadline = time.monotonic() + _FOR_AN_APP_S
        while self.claims.is_present(APP) and time.monotonic() < deadline and self._is_open(notice):
            time.sleep(_LOOK_EVERY_S)

    def settings(self) -> Settings:
        try:
            return (
                settings_near(self.folders, self.cwd) if self.cwd else load_settings(self.folders.config_file)
            )
        except ZsxError:  # the turn that fails for it is still worth a notice
            return Settings()

    def deliver(self, notice: Notice, settings: Settings) -> None:
        from zsx.sessions.notices.channels import send

        for problem in send(notice, settings):
            self.claims.leave_failure(problem)

    def _is_open(self, notice: Notice) -> bool:
        return notice.key in self._due.get(notice.session, ()) and not self.claims.is_taken(notice.key)

    def _see_to(self, notice: Notice) -> None:
        if not self._is_open(notice):
            return
        if not (is_seen := self.is_in_sight(notice)):
            self.give_way(notice)
            if not self._is_open(notice):
                return
            is_seen = self.is_in_sight(notice)
        if self.claims.take(notice.key) and not is_seen:
            settings = self.settings()
            if notice.event != "finished" or settings.notify.finished:
                self.deliver(notice, settings)
