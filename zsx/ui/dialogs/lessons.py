"""The lessons screen: all that applies here, where each came from, and what each turn was given."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.config.actions import Context
from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.text import one_line
from zsx.core.values import LESSON_KINDS, Lesson
from zsx.sessions.lessons.exporting import Exported, export_lessons
from zsx.sessions.lessons.listing import Given, matching
from zsx.ui.dialogs.base import CursorDialog, left_out
from zsx.ui.dialogs.questions import AskText, Confirm
from zsx.ui.lessons.loading import Shelf
from zsx.ui.lessons.painting import DETAIL_HEIGHT, counters, detail, lesson_row
from zsx.ui.rows import Item, Row, bar, paragraph, row, span, window

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_GIVEN = "given"
_TABS = ("all", _GIVEN, "unverified", "stale", "contradicted")
_EMPTY = {
    "all": "No lessons yet. Write one here; the agent and its reviews add more.",
    _GIVEN: "This turn was given no lesson.",
    "unverified": "Nothing waits for your check.",
}


class Lessons(CursorDialog):
    title = "Lessons"
    context = "lessons"
    placement = "sheet"
    width = 104

    def __init__(self, app: "ZsxApp", words: str = "") -> None:
        super().__init__(app)
        self.text = words
        self._book = self.desk.sessions.lessons(Path(self.desk.session.cwd))
        self._shelf = Shelf(app, self._book)
        self._seq = app.transcript.cursor_seq  # of the turn in view, or None for the last
        self._tab = "all" if self._seq is None else _GIVEN
        self._chosen, self._index, self._first, self._page = "", 0, 0, 1
        self._listing: tuple[object, list[Lesson]] = (None, [])

    @property
    def contexts(self) -> tuple[Context, ...]:
        usual = super().contexts
        return usual if self.placeholder is not None else (usual[0], "panels", *usual[1:])

    def opened(self) -> None:
        self._shelf.start()

    def closed(self) -> None:
        self._shelf.stop()

    @property
    def _turn(self) -> tuple[int, Given] | None:
        turns = list(enumerate(self._shelf.turns))
        earlier = [each for each in turns if self._seq is None or each[1].seq <= self._seq]
        return (earlier or turns[:1])[-1] if turns else None

    @property
    def _listed(self) -> list[Lesson]:
        lessons, turn = self._shelf.lessons, self._turn
        ids = turn[1].ids if turn else ()
        if self._listing[0] != (key := (self._shelf.loads, self._tab, self.text, ids)):
            if self._tab == _GIVEN:
                found = [lessons[id] for id in ids if id in lessons]
            elif self._tab == "unverified":
                found = [it for it in lessons.values() if (it.status, it.trust) == ("active", "unverified")]
            else:
                found = [it for it in lessons.values() if self._tab in ("all", it.status)]
            self._listing = key, (found := matching(found, self.text))
            self._go_to(next((n for n, it in enumerate(found) if it.id == self._chosen), self._index))
        return self._listing[1]

    def _go_to(self, index: int) -> None:
        listed = self._listing[1]
        self._index = max(0, min(index, len(listed) - 1))
        self._chosen = listed[self._index].id if listed else self._chosen

    @property
    def _lesson(self) -> Lesson:
        if not (listed := self._listed):
            raise UsageError("No lesson is chosen.")
        return listed[self._index]

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        shelf, palette, listed = self._shelf, self.desk.palette, self._listed
        shelf.notice_changes()
        head = [*counters(self.desk, shelf.counts, width), Row(), self._tabs(width), *self._turn_rows(width)]
        foot = [Row(), *self._hints(width)]
        room = max(1, height - len(head) - len(foot) - 1)
        fills = width + 2 >= self.app.size.width
        if not listed:
            words = "None matches." if self.text else _EMPTY.get(self._tab, f"None is {self._tab}.")
            words = shelf.problem or (words if shelf.loads else "Reading…")
            body = paragraph(words, width, palette.muted)
            return head, [self.rule(width), *body, *[Row()] * ((room - len(body)) * fills), *foot]
        below = DETAIL_HEIGHT if room > 2 * DETAIL_HEIGHT else max(0, room // 2 - 1)
        self._page = min(max(1, room - below - 1), room if fills else max(len(shelf.lessons), 3))
        self._first = window(len(listed), self._index, self._page, self._first)
        given = turn[1].ids if (turn := self._turn) and self._tab != _GIVEN else ()
        shown = [
            lesson_row(palette, it, width, n == self._index, it.id in given, partial(self._go_to, n))
            for n, it in enumerate(listed[self._first :][: self._page], self._first)
        ]
        more = left_out(self._first, len(listed) - self._first - len(shown))
        facts = detail(self.desk, self._lesson, shelf.lessons, width, below)
        body = [*shown, *[Row()] * (self._page - len(shown)), self.rule(width, more)]
        return head, [self.rule(width), *body, *facts, *[Row()] * (below - len(facts)), *foot]

    def _tabs(self, width: int) -> Row:
        palette = self.desk.palette
        items = [self.pill(tab.capitalize(), tab == self._tab, partial(self._open, tab)) for tab in _TABS]
        words = f"“{one_line(self.text, 20)}”" if self.text and self.placeholder is None else ""
        return bar(width, items, [Item([span(words, palette.warning)])], span(" ", palette.muted))

    def _turn_rows(self, width: int) -> list[Row]:
        if self._tab != _GIVEN or not (turn := self._turn):
            return []
        palette, (index, given) = self.desk.palette, turn
        place = span(f"‹ prompt {index + 1} of {len(self._shelf.turns)} ›  ", palette.accent)
        return [row(width, [place, span(one_line(given.prompt, 200), palette.text)])]

    def _hints(self, width: int) -> list[Row]:
        if self.placeholder is not None:
            return self.hints(width, ("accept", "keep the filter"), ("back", "clear it"))
        own = [
            ("edit_lesson", "edit"),
            ("verify", "verify"),
            ("stop_item", "retire"),
            ("lesson_kind", "kind"),
        ]
        own += [("forget_lesson", "forget")] + [("visit", "its session")] * bool(
            self._listed and self._lesson.session
        )
        turns = [("earlier", "earlier"), ("later", "later")] * (self._tab == _GIVEN)
        general = [
            ("new_lesson", "new"),
            ("filter", "filter"),
            ("export_lessons", "export"),
            ("next_tab", "next"),
        ]
        return self.hints(width, *own * bool(self._listed), *turns, *general, ("back", "close"))

    def _open(self, tab: str) -> None:
        self._tab, self._index, self._first = tab, 0, 0

    def _save(self, change: Callable[[], Lesson], then: Callable[[], object] = lambda: None) -> None:
        def saved(lesson: Lesson) -> None:
            self._chosen = lesson.id
            self.app.handlers.count_lessons()
            then()

        self.app.clerk.do(change, saved)

    def _ask_for_text(self, title: str, text: str, save: Callable[[str], Lesson]) -> None:
        self.app.open_dialog(
            AskText(
                self.app,
                title,
                lambda words: self._save(partial(save, words), self._come_back),
                text,
                over=self,
            )
        )

    def _come_back(self) -> None:
        self.app.open_dialog(self)

    def do_down(self, step: int = 1) -> None:
        if self._listed:
            self._go_to(self._index + step)

    def do_next_tab(self, step: int = 1) -> None:
        self._open(_TABS[(_TABS.index(self._tab) + step) % len(_TABS)])

    def do_previous_tab(self) -> None:
        self.do_next_tab(-1)

    def do_later(self, step: int = 1) -> None:
        if self._tab == _GIVEN and (turn := self._turn) and 0 <= turn[0] + step < len(self._shelf.turns):
            self._seq = self._shelf.turns[turn[0] + step].seq

    def do_earlier(self) -> None:
        self.do_later(-1)

    def do_filter(self) -> None:
        self.placeholder = "Words, or a kind, status, trust or source"

    def do_accept(self) -> None:
        if self.placeholder is None:
            self.do_edit_lesson()
        self.placeholder = None

    def do_back(self) -> None:
        if self.text or self.placeholder is not None:
            self.text, self.placeholder = "", None
        else:
            super().do_back()

    def do_verify(self) -> None:
        self._save(partial(self._book.verify, self._lesson.id))

    def do_stop_item(self) -> None:
        self._save(partial(self._book.retire, self._lesson.id))

    def do_edit_lesson(self) -> None:
        self._ask_for_text("Edit the lesson", self._lesson.text, partial(self._book.edit, self._lesson.id))

    def do_new_lesson(self) -> None:
        self._ask_for_text("New lesson", "", lambda text: self._book.add(text, "project", trust="human"))

    def do_lesson_kind(self) -> None:
        """Only of your own: a stray key must not turn a model's words into yours."""
        if (lesson := self._lesson).trust != "human":
            raise UsageError("Edit the lesson first, which makes it yours.")
        kind = LESSON_KINDS[(LESSON_KINDS.index(lesson.kind) + 1) % len(LESSON_KINDS)]
        self._save(partial(self._book.edit, lesson.id, kind=kind))

    def do_forget_lesson(self) -> None:
        lesson = self._lesson
        forget = partial(self._save, partial(self._book.forget, lesson.id))
        self.app.open_dialog(
            Confirm(self.app, "Forget", f"Forget “{lesson.text}” for good?", "forget", forget, over=self)
        )

    def do_visit(self) -> None:
        session = self._lesson.session
        if not session or session not in self.desk.board.sessions:
            raise UsageError("Its session has been deleted." if session else "It came from no session.")
        self.app.close_dialog()
        self.desk.roster.include(session)
        self.app.show(session)

    def do_export_lessons(self) -> None:
        def done(exported: Exported) -> None:
            self.app.close_dialog()
            self.desk.say(f"{exported.path.name} has {plural(exported.lessons, 'human or verified lesson')}")

        self.app.clerk.do(partial(export_lessons, self.desk.sessions, Path(self.desk.session.cwd)), done)
