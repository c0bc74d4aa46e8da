"""Searching every session as the user types."""

from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from rich.style import Style

from zsx.core.figures import plural, short_duration
from zsx.core.text import one_line
from zsx.sessions.searching.finding import Hit, lead_within
from zsx.ui import marks
from zsx.ui.dialogs.base import CursorDialog
from zsx.ui.rows import BOLD, Row, fitted, paragraph, row, span, width_of
from zsx.ui.searcher import Question, searcher_of
from zsx.ui.transcript.landing import Target

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_HITS_AT_ONCE = 50
_TALLEST = 40
_GAUGE = 12
_MATCH = Style(bold=True, underline=True)
_KIND_COLORS = {"prompt": "accent", "reply": "text", "command": "success", "path": "info"}
_last_text: WeakKeyDictionary["ZsxApp", str] = WeakKeyDictionary()


class SearchAll(CursorDialog):
    title = "Search all sessions"
    placeholder = "Text in a prompt, a reply, a command or a path"
    placement = "sheet"
    width = 110
    index = _first = 0

    def opened(self) -> None:
        self._hits: list[Hit] = []
        self._is_accepted = False  # Enter came before the answer
        self._elsewhere: list[list[Hit]] = []
        self._lacking = ""  # the machines that have not answered
        if self.desk.links:
            self.desk.links.answers.forget("search")
        self._searcher = searcher_of(self.app)
        self._searcher.listen(lambda: self.app.attempt(self._take_answer))
        self.text_changed()

    def closed(self) -> None:
        self._searcher.listen(None)
        if self.text.strip():
            _last_text[self.app] = self.text

    def text_changed(self) -> None:
        self.index, self._is_accepted = 0, False
        self._ask(_HITS_AT_ONCE)
        self._ask_elsewhere()

    def do_down(self, step: int = 1) -> None:
        self.index = max(0, min(self.index + step, len(self._hits) - 1))
        if self._has_more and self.index >= len(self._hits) - self._page:
            self._ask(2 * len(self._hits))

    def do_up(self) -> None:
        if not self.text and self.app in _last_text:
            self.text = _last_text[self.app]
            self.text_changed()
        self.do_down(-1)

    def do_accept(self) -> None:
        self._is_accepted = not (self._is_answered and self._hits)
        if not self._is_accepted:
            self._open(self._hits[self.index])
        elif self._is_answered and not (self._searcher.answer.is_partial or self._lacking):
            self._is_accepted = False

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        """Always as many, so that the box keeps still while the hits come and go."""
        palette = self.desk.palette
        self._ask_elsewhere()
        recall = [("up", "last search")] if not self.text and self.app in _last_text else []
        choose = [("accept", "open"), ("down", "next"), ("up", "previous")] if self._hits else recall
        foot = [self._status(width), *self.hints(width, *choose, ("back", "close"))]
        if problem := self._searcher.answer.problem or self._searcher.problem:
            foot[:0] = paragraph(problem, width, palette.error)
        room = max(2, min(_TALLEST, height) - 2 - len(foot))
        body = self._hit_rows(width, room) or [
            Row(),
            *paragraph(self._why_empty(), width, palette.muted),
        ]
        return [], [self.rule(width), *body, *[Row()] * (room - len(body)), self.rule(width), *foot]

    @property
    def _is_answered(self) -> bool:
        return self._searcher.answer.question.text == self._question.text

    @property
    def _has_more(self) -> bool:
        return self._is_answered and len(self._hits) >= self._searcher.answer.question.limit

    def _ask(self, limit: int) -> None:
        self._question = Question(self.text.strip(), limit)
        self._searcher.ask(self._question)

    def _ask_elsewhere(self) -> None:
        if links := self.desk.links:
            before, (self._elsewhere, self._lacking) = self._elsewhere, links.hits(*self._question)
            if list(map(id, before)) != list(map(id, self._elsewhere)):
                self._list_hits()
                if self._is_accepted:
                    self.app.call_later(self.app.attempt, self._take_answer)

    def _take_answer(self) -> None:
        self._list_hits()
        if self._is_accepted and self.app.dialog is self:
            self.do_accept()

    def _list_hits(self) -> None:
        """A hit that the cursor was moved to stays under it, though newer ones arrive."""
        chosen = _identity(self._hits[self.index]) if self.index else None
        self._hits = self._searcher.answer.hits
        if self._elsewhere:
            from zsx.sessions.machines.searching import merged

            self._hits = merged([self._hits, *self._elsewhere], self._question.limit)
        self.index = next((at for at, hit in enumerate(self._hits) if _identity(hit) == chosen), 0)

    def _open(self, hit: Hit) -> None:
        app = self.app
        self._is_accepted = False
        if hit.session.host:  # a subagent is known by its row
            self.desk.board.sessions.setdefault(hit.session.id, hit.session)
        app.show(hit.thread)
        app.close_dialog()
        self.desk.roster.include(hit.session.id)
        app.enter("transcript")
        app.transcript.land_on(Target(hit.seq, hit.call_id, hit.snippet.match))

    def _hit_rows(self, width: int, room: int) -> list[Row]:
        """Hits that follow each other in a thread share a heading, which stays in view."""
        self._first = max(min(self._first, self.index), self.index - room)
        while self._first < self.index and self.index >= self._first + len(self._fitting(room)):
            self._first += 1
        rows, fitting = [], self._fitting(room)
        self._page = max(1, len(fitting))
        for at, (hit, is_headed) in enumerate(fitting, self._first):
            rows += [self._heading(hit, width)] if is_headed else []
            rows.append(self._line(hit, width, at == self.index))
        return rows

    def _fitting(self, room: int) -> list[tuple[Hit, bool]]:
        found: list[tuple[Hit, bool]] = []
        for hit in self._hits[self._first :]:
            is_headed = not found or found[-1][0].thread != hit.thread
            if (room := room - 1 - is_headed) < 0:
                break
            found.append((hit, is_headed))
        return found

    def _heading(self, hit: Hit, width: int) -> Row:
        palette, session = self.desk.palette, hit.session
        title = [span(one_line(marks.title_of(session)), palette.text + BOLD)]
        if name := hit.subagent_name:
            title = [
                *fitted(title, width // 3),
                span(" → ", palette.info),
                span(one_line(name), palette.text),
            ]
        project = fitted([span(f" {marks.project_label(session)}", palette.muted)], width // 4)
        facts = [*project, span(f"  {session.agent}", palette.info)]
        return row(width, title, facts, click=partial(self._open, hit))

    def _line(self, hit: Hit, width: int, is_chosen: bool) -> Row:
        palette = self.desk.palette
        ink = palette.text if is_chosen else palette.muted
        label = [
            marks.pointer(is_chosen, palette),
            span(f"{hit.kind:<8}", getattr(palette, _KIND_COLORS.get(hit.kind, "muted"))),
        ]
        age = [span(f"{short_duration(self.desk.now - hit.at):>4}", palette.muted)]
        words = [
            span(lead_within(hit.snippet, width - 4 - width_of([*label, *age])), ink),
            span(hit.snippet.match, palette.warning + _MATCH),
            span(hit.snippet.after, ink),
        ]
        on = palette.on_highlight if is_chosen else None
        return row(width, [*label, *words], age, on=on, click=partial(self._open, hit))

    def _why_empty(self) -> str:
        answer = self._searcher.answer
        if not self._question.text:
            return "Type any part of a word or a phrase. Punctuation counts, and case does not."
        if not answer.question.text or answer.problem:
            return ""
        if answer.is_partial or self._lacking or self.desk.board.scanning.total:
            return "Nothing yet."
        return "No prompt, reply, command or path holds that. What tools printed is not searched."

    def _status(self, width: int) -> Row:
        palette, count, scanning = self.desk.palette, len(self._hits), self.desk.board.scanning
        of_all = f"{count}+ hits" if self._has_more else plural(count, "hit")
        left = [span(f"{self.index + 1} of {of_all}", palette.muted)] if count else []
        if not (progress := scanning if scanning.total else self._searcher.keeper.progress):
            if self._lacking:
                return row(width, left, fitted([span(self._lacking, palette.warning)], width // 2))
            return row(width, left, [span("newest first" if count > 1 else "", palette.muted)])
        done, total = progress
        right = [
            span("partial results", palette.warning),
            span(f" · {'reading' if scanning.total else 'indexing'} {done:,} of {total:,} ", palette.muted),
            *marks.progress_bar(done, total, _GAUGE, palette),
        ]
        return row(width, left, right)


def _identity(hit: Hit) -> tuple[str, int, str | None]:
    return hit.thread, hit.seq, hit.call_id
