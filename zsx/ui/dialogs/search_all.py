"""Searching every session as the user types."""

from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from rich.segment import Segment
from rich.style import Style

from zsx.core.figures import plural, short_duration
from zsx.core.text import one_line
from zsx.sessions.searching.finding import Hit, lead_within
from zsx.ui import marks
from zsx.ui.dialogs.base import Dialog
from zsx.ui.rows import BOLD, Row, fitted, row, span, window
from zsx.ui.searcher import Question, searcher_of
from zsx.ui.transcript.landing import Target

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_HITS_AT_ONCE = 50
_TALLEST = 40
_GAUGE = 12
_MATCH = Style(bold=True, underline=True)
_KINDS = {
    "prompt": ("›", "accent"),
    "reply": ("‹", "muted"),
    "command": ("$", "success"),
    "path": ("/", "info"),
}
_last_text: WeakKeyDictionary["ZsxApp", str] = WeakKeyDictionary()


class SearchAll(Dialog):
    title = "Search all sessions"
    placeholder = "Text in a prompt, a reply, a command or a path"
    placement = "sheet"
    width = 110
    index = _first = 0
    _page = 1

    def opened(self) -> None:
        self._hits: list[Hit] = []
        self._is_accepted = False  # Enter came before the answer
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

    def do_down(self, step: int = 1) -> None:
        self.index = max(0, min(self.index + step, len(self._hits) - 1))
        if self._has_more and self.index >= len(self._hits) - self._page:
            self._ask(2 * len(self._hits))

    def do_up(self) -> None:
        if not self.text and self.app in _last_text:
            self.text = _last_text[self.app]
            self.text_changed()
        self.do_down(-1)

    def do_page_down(self) -> None:
        self.do_down(self._page)

    def do_page_up(self) -> None:
        self.do_down(-self._page)

    def do_top(self) -> None:
        self.index = 0

    def do_bottom(self) -> None:
        self.do_down(len(self._hits))

    def do_accept(self) -> None:
        self._is_accepted = not (self._is_answered and self._hits)
        if not self._is_accepted:
            self._open(self._hits[self.index])
        elif self._is_answered and not self._searcher.answer.is_partial:
            self._is_accepted = False

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        """Always as many, so that the box keeps still while the hits come and go."""
        recall = [("up", "last search")] if not self.text and self.app in _last_text else []
        choose = [("accept", "open"), ("down", "next"), ("up", "previous")] if self._hits else recall
        foot = [self._status(width), *self.hints(width, *choose, ("back", "close"))]
        if problem := self._searcher.answer.problem or self._searcher.problem:
            foot[:0] = self.paragraph(problem, width, self.desk.palette.error)
        room = max(2, min(_TALLEST, height) - 2 - len(foot))
        self._page = room // 2
        self._first = window(len(self._hits), self.index, self._page, self._first)
        shown = enumerate(self._hits[self._first : self._first + self._page], self._first)
        body = [line for at, hit in shown for line in self._hit_rows(hit, width, at == self.index)]
        body = body or [Row(), *self.paragraph(self._why_empty(), width, self.desk.palette.muted)]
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

    def _take_answer(self) -> None:
        """A hit that the cursor was moved to stays under it, though newer ones arrive."""
        chosen = _identity(self._hits[self.index]) if self.index else None
        self._hits = self._searcher.answer.hits
        self.index = next((at for at, hit in enumerate(self._hits) if _identity(hit) == chosen), 0)
        if self._is_accepted:
            self.do_accept()

    def _open(self, hit: Hit) -> None:
        app = self.app
        self._is_accepted = False
        app.show(hit.thread)
        app.close_dialog()
        self.desk.roster.include(hit.session.id)
        app.enter("transcript")
        app.transcript.land_on(Target(hit.seq, hit.call_id, hit.snippet.match))

    def _hit_rows(self, hit: Hit, width: int, is_chosen: bool) -> list[Row]:
        palette, session = self.desk.palette, hit.session
        title = [span(one_line(marks.title_of(session)), palette.text + BOLD)]
        if name := hit.subagent_name:
            title = [
                *fitted(title, width // 4),
                span(" → ", palette.info),
                span(one_line(name), palette.text),
            ]
        facts = [
            *fitted([span(f"  {marks.project_name(session.cwd)}", palette.muted)], width // 4),
            span(f" {session.agent:>8}", palette.info),
            span(f" {short_duration(self.desk.now - hit.at):>4}", palette.muted),
        ]
        glyph, color = _KINDS.get(hit.kind, ("▸", "muted"))
        label = f" {hit.kind:<8}"
        ink = palette.text if is_chosen else palette.muted
        words = [
            span(glyph, getattr(palette, color)),
            span(label, getattr(palette, color)),
            span(lead_within(hit.snippet, width - len(label) - 6), ink),
            span(hit.snippet.match, palette.warning + _MATCH),
            span(hit.snippet.after, ink),
        ]
        edge = span("▌" if is_chosen else " ", palette.accent)
        on, click = palette.on_highlight if is_chosen else None, partial(self._open, hit)
        return [
            row(width, [edge, *title], facts, on=on, click=click),
            row(width, [edge, Segment(" "), *words], on=on, click=click),
        ]

    def _why_empty(self) -> str:
        answer = self._searcher.answer
        if not self._question.text:
            return "Type any part of a word or a phrase. Punctuation counts, and case does not."
        if not answer.question.text or answer.problem:
            return ""
        if answer.is_partial or self.desk.board.scanning.total:
            return "Nothing yet."
        return "No prompt, reply, command or path holds that. What tools printed is not searched."

    def _status(self, width: int) -> Row:
        palette, count = self.desk.palette, len(self._hits)
        found = (
            f"{self.index + 1} of {count}+ hits"
            if self._has_more
            else f"{self.index + 1} of {plural(count, 'hit')}"
        )
        left = [span(f"{found}, newest first", palette.muted)] if count else []
        scanning = self.desk.board.scanning
        doing, progress = (
            ("reading", scanning) if scanning.total else ("indexing", self._searcher.keeper.progress)
        )
        if progress is None:
            return row(width, left)
        done, total = progress
        return row(
            width,
            [span(found, palette.muted)] if count else [],
            [
                span("partial results", palette.warning),
                span(f" · {doing} {done:,} of {total:,} ", palette.muted),
                *marks.gauge(done / max(1, total), _GAUGE, palette),
            ],
        )


def _identity(hit: Hit) -> tuple[str, int, str | None]:
    return hit.thread, hit.seq, hit.call_id
