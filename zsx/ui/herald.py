"""The app's part in notices: what is news, what is in sight, and the terminal's bell and title."""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual import events

from zsx.config.settings import Settings
from zsx.core.runtime import SessionRuntime
from zsx.sessions.board import Frame
from zsx.sessions.notices.announcer import Announcer
from zsx.sessions.notices.claims import APP, Presence
from zsx.sessions.notices.due import ENDINGS, Moment, Notice, notices_of
from zsx.store.log import now_ms

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_FOR_ANOTHER_APP_S = 0.7  # also lets a state that only flickers pass
_NEWS_MS = 3600 * 1000  # far less than a claim is kept
_CLOCK_SKEW_MS = 60_000
_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = "\x1b]2;\x1b\\\x1b[23;2t"  # blank, in a terminal that saves none


class Herald(Announcer):
    holds_up_exit = False

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app.desk.sessions.folders)
        self._app, self._desk = app, app.desk
        self._since = Moment()
        self._at_work = set(app.desk.board.open_sessions)
        self._has_focus: bool | None = None
        self._touched_at = time.monotonic()
        self._title: str | None = None
        self._problems: set[str] = set()
        self._presence: Presence | None = None

    def open(self) -> None:
        self._presence = self.claims.be_present(APP)
        if problem := self.claims.failure(forget=True):
            self._complain(problem)

    def close(self) -> None:
        """What has not gone out is left to the workers."""
        self._due.clear()
        if self._presence:
            self._presence.close()

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.AppFocus | events.AppBlur):
            self._has_focus = isinstance(event, events.AppFocus)
        elif isinstance(event, events.Key | events.Paste | events.MouseDown):
            self._has_focus = None if self._has_focus is None else True
            self._touched_at = time.monotonic()

    def take(self, frame: Frame) -> None:
        """Before the app marks the open session as read."""
        for session in frame.touched.union(frame.removed):
            state = self._desk.board.sessions.get(session)
            self.offer(session, self._news(state) if state else ())

    def _news(self, state: SessionRuntime) -> list[Notice]:
        now, notices = now_ms(), notices_of(state)
        was_at_work = state.id in self._at_work

        def is_news(notice: Notice) -> bool:
            if notice.key in self._due.get(state.id, ()):
                return True
            if notice.event == "interrupted" and state.is_watched:
                return was_at_work  # a death has no time in any file
            if notice.event in ENDINGS and not (state.is_watched or state.unread or was_at_work):
                return False  # imported
            return max(self._since.at, now - _NEWS_MS) <= notice.at <= now + _CLOCK_SKEW_MS

        (self._at_work.add if state.needs_worker else self._at_work.discard)(state.id)
        return list(filter(is_news, notices))

    def is_in_sight(self, notice: Notice) -> bool:
        return (self._desk.session.id == notice.session and self._is_looked_at()) or super().is_in_sight(
            notice
        )

    def _is_looked_at(self) -> bool:
        from zsx.sessions.notices import tmux

        if tmux.is_inside():
            return tmux.is_pane_in_sight()
        if self._has_focus is None:
            return time.monotonic() - self._touched_at < tmux.STILL_THERE_S
        return self._has_focus

    def give_way(self, notice: Notice) -> None:
        time.sleep(_FOR_ANOTHER_APP_S)

    def settings(self) -> Settings:
        settings = self._desk.settings
        if self._desk.launch.is_demo:
            return replace(settings, notify=replace(settings.notify, desktop="off", command=""))
        return settings

    def deliver(self, notice: Notice, settings: Settings) -> None:
        from zsx.sessions.notices.channels import send

        app = self._app
        for problem in send(notice, settings, lambda text: app.call_later(self._write, text)):
            if not app.call_later(app.attempt, lambda problem=problem: self._complain(problem)):
                self.claims.leave_failure(problem)

    def _complain(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.add(problem)
            self._desk.say(problem, is_error=True)

    def show_title(self) -> None:
        title = self._summary() if self._desk.settings.notify.title else None
        if title != self._title:
            saving = _SAVE_TITLE if self._title is None else ""
            self._write(_RESTORE_TITLE if title is None else f"{saving}\x1b]2;{title}\x1b\\")
            self._title = title

    def restore_title(self) -> None:
        """Once the app has left the terminal."""
        if self._title is not None:
            with suppress(OSError):  # the terminal may have hung up
                os.write(2, _RESTORE_TITLE.encode())

    def _summary(self) -> str:
        counts = self._desk.counts
        parts = (
            (counts.waiting, "needs you" if counts.waiting == 1 else "need you"),
            (counts.failed, "failed"),
            (counts.limited, "limited"),
            (counts.unread, "unread"),
            (counts.working, "working"),
        )
        return " · ".join(["zsx", *(f"{count} {words}" for count, words in parts if count)])

    def _write(self, text: str) -> None:
        """Through Textual's writer, so that it never lands inside a frame."""
        if driver := self._app._driver:
            driver.write(text)
