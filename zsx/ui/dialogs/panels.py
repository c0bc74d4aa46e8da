"""The side panels opened in full: tabs, a list, and the detail of the chosen row."""

from functools import partial
from typing import TYPE_CHECKING

from rich.segment import Segment

from zsx.core.commands import Command
from zsx.core.text import one_line
from zsx.ui import marks
from zsx.ui.dialogs.base import Scroll, ScrollingDialog
from zsx.ui.dialogs.panel_tabs import TABS, Entry, Page
from zsx.ui.dialogs.questions import Confirm
from zsx.ui.rows import BOLD, Item, Row, bar, row, span, window

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_LISTED_ABOVE_DETAIL = 6


class Panels(ScrollingDialog):
    context = "panels"
    placement = "sheet"
    width = 100

    def __init__(self, app: "ZsxApp", tab: str, entry: str = "") -> None:
        super().__init__(app)
        self.title = marks.title_of(self.desk.shown)
        self._open(tab, entry)

    def _open(self, tab: str, entry: str = "") -> None:
        self.tab, self._id, self._first = tab, entry, 0
        self.scroll = Scroll(at_end=tab == "jobs")

    def _chosen(self, page: Page) -> Entry | None:
        chosen = next(
            (entry for entry in page.entries if entry.id == self._id), next(iter(page.entries), None)
        )
        self._id = chosen.id if chosen else ""
        return chosen

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, page = self.desk.palette, TABS[self.tab](self, width)
        chosen = self._chosen(page)
        actions = [(action, words) for action, (words, _) in chosen.actions.items()] if chosen else []
        hints = [Row(), *self.hints(width, *actions, ("next_tab", "next panel"), ("back", "close"))]
        rows = [self._tabs(width), Row()]
        room = height - len(hints) - len(rows)
        if chosen is None:
            body = [*page.head, *(self.paragraph(page.empty, width, palette.muted) if page.empty else [])]
            return [*rows, *self.scroll.view(body, width, room, palette.muted)], hints
        detail = chosen.detail()
        head = page.head[: max(0, room - 4)]
        room -= len(head)
        listed = (
            max(1, room - 1 - len(detail), min(_LISTED_ABOVE_DETAIL, room // 2)) if detail else max(1, room)
        )
        self._first = window(len(page.entries), page.entries.index(chosen), listed, self._first)
        entries = [
            self._entry(entry, width, entry is chosen) for entry in page.entries[self._first :][:listed]
        ]
        rows += [*head, *entries]
        if detail:
            rows.append(self.rule(width))
            rows += self.scroll.view(detail, width, max(2, room - len(entries) - 1), palette.muted)
        return rows, hints

    def _tabs(self, width: int) -> Row:
        palette, items = self.desk.palette, []
        for tab in TABS:
            style = palette.accent + BOLD + palette.on_highlight if tab == self.tab else palette.muted
            items.append(Item([span(f" {tab.capitalize()} ", style)], partial(self._open, tab)))
        return bar(width, items, [], Segment(" "))

    def _entry(self, entry: Entry, width: int, is_chosen: bool) -> Row:
        palette = self.desk.palette
        left = [span("▸ " if is_chosen else "  ", palette.accent), *entry.left]
        click = self.do_accept if is_chosen else partial(self._open, self.tab, entry.id)
        on = palette.on_highlight if is_chosen else None
        return row(width, left, [span(f" {entry.note}", palette.muted)], on=on, click=click)

    def stop(self, verb: str, what: str, command: Command) -> None:
        session = self.desk.session.id

        def stop() -> None:
            self.desk.sessions.send(session, command)
            self.app.open_dialog(self)

        self.app.open_dialog(Confirm(self.app, verb, f"{verb} “{one_line(what, 200)}”?", verb.lower(), stop))

    def _act(self, action: str) -> None:
        chosen = self._chosen(TABS[self.tab](self, self.width))
        if chosen and action in chosen.actions:
            chosen.actions[action][1]()

    def do_accept(self) -> None:
        self._act("accept")

    def do_stop_item(self) -> None:
        self._act("stop_item")

    def do_verify(self) -> None:
        self._act("verify")

    def do_down(self, step: int = 1) -> None:
        page = TABS[self.tab](self, self.width)
        chosen = self._chosen(page)
        if chosen is None or len(page.entries) == 1:
            self.scroll.move(step)
        elif 0 <= (index := page.entries.index(chosen) + step) < len(page.entries):
            self._id, self.scroll = page.entries[index].id, Scroll(at_end=self.tab == "jobs")

    def do_up(self) -> None:
        self.do_down(-1)

    def do_next_tab(self, step: int = 1) -> None:
        tabs = list(TABS)
        self._open(tabs[(tabs.index(self.tab) + step) % len(tabs)])

    def do_previous_tab(self) -> None:
        self.do_next_tab(-1)
