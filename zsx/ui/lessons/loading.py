"""Keeping the lessons loaded, off the app's thread."""

import asyncio
from typing import TYPE_CHECKING

from msgspec.structs import replace

from zsx.agent.lessons import LessonBook
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Lesson, LessonCounts
from zsx.sessions.lessons.listing import Given, given_by_turn
from zsx.ui.keeping_up import KeepingUp

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp


class Shelf(KeepingUp):
    def __init__(self, app: "ZsxApp", book: LessonBook) -> None:
        super().__init__(app)
        self._book, self.rest_s = book, 0.02
        self.lessons: dict[str, Lesson] = {}  # newest first
        self.turns: list[Given] = []
        self.counts = LessonCounts()
        self.loads = 0

    def stamp(self) -> object:
        state = self.app.desk.session
        return self._book.version, state.prompts, state.lessons_given

    async def load(self) -> None:
        self.lessons, self.turns, self.counts = await asyncio.to_thread(
            self._read, replace(self.app.desk.session)
        )
        self.loads += 1

    def _read(self, state: SessionRuntime) -> tuple[dict[str, Lesson], list[Given], LessonCounts]:
        if not self.app.desk.launch.is_read_only:
            self._book.mark_stale()
        turns = given_by_turn(self.app.desk.sessions.log, state) if state.is_native else []
        return {lesson.id: lesson for lesson in self._book.lessons()}, turns, self._book.counts()
