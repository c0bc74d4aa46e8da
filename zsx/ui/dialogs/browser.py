"""A dialog that lists entries, with the detail of the chosen one below them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from rich.segment import Segment

from zsx.core.errors import UsageError
from zsx.core.text import one_line
from zsx.sessions.background import Work
from zsx.ui import marks
from zsx.ui.dialogs.base import Scroll, ScrollingDialog, left_out
from zsx.ui.dialogs.live_output import LiveOutput
from zsx.ui.dialogs.questions import Confirm
from zsx.ui.ports import PORTS
from zsx.ui.rows import Row, paragraph, row, span, window

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_LISTED_ABOVE_DETAIL = 6

Actions = Mapping[str, tuple[str, Callable[[], object]]]  # each one's hint, if it has one, and its work


class Entry(NamedTuple):
    id: str
    left: list[Segment]
    note: str
    detail: Callable[[], list[Row]] = list
    actions: Actions = MappingProxyType({})


class Page(NamedTuple):
    head: list[Row]
    entries: list[Entry]
    empty: str = ""


class Browser(ScrollingDialog):
    context = "panels"
    placement = "sheet"
    follows_detail = True  # the detail shows its end, and keeps up with it

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self.output = LiveOutput(self.desk)
        self._first = 0
        self.choose("")

    @abstractmethod
    def page(self, width: int) -> Page: ...

    def opened(self) -> None:
        PORTS.on_change = partial(self.app.call_later, self.app.redraw)
        PORTS.look_soon()

    def closed(self) -> None:
        PORTS.on_change = None

    def choose(self, entry: str) -> None:
        self.chosen_id, self.scroll = entry, Scroll(at_end=self.follows_detail)

    def chosen(self, page: Page) -> Entry | None:
        first = next(iter(page.entries), None)
        chosen = next((entry for entry in page.entries if entry.id == self.chosen_id), first)
        self.chosen_id = chosen.id if chosen else ""
        return chosen

    def footer(self, page: Page, width: int, *more: tuple[str, str]) -> list[Row]:
        actions = chosen.actions if (chosen := self.chosen(page)) else {}
        own = [(action, words) for action, (words, _) in actions.items() if words]
        return [Row(), *self.hints(width, *own, *more, ("back", "close"))]

    def body(self, page: Page, width: int, room: int) -> list[Row]:
        muted = self.desk.palette.muted
        if (chosen := self.chosen(page)) is None:
            rows = [*page.head, *(paragraph(page.empty, width, muted) if page.empty else [])]
            return self.scroll.view(rows, width, room, muted)
        detail = chosen.detail()
        head = page.head[: max(0, room - 4)]
        room -= len(head)
        listed = max(1, self.room_for_entries(room, len(detail)))
        self._first = window(len(page.entries), page.entries.index(chosen), listed, self._first)
        shown = page.entries[self._first :][:listed]
        rows = [*head, *(self._entry(entry, width, entry is chosen) for entry in shown)]
        if detail:
            rows.append(self.rule(width, left_out(self._first, len(page.entries) - self._first - len(shown))))
            height, was_at_end = max(2, room - len(shown) - 1), self.scroll.at_end
            view = self.scroll.view(detail, width, height, muted)
            if self.scroll.at_end and not was_at_end:  # output that was held while it was read catches up
                view = self.scroll.view(chosen.detail(), width, height, muted)
            rows += view
        return rows

    def room_for_entries(self, room: int, detail: int) -> int:
        return max(room - 1 - detail, min(_LISTED_ABOVE_DETAIL, room // 2)) if detail else room

    def _entry(self, entry: Entry, width: int, is_chosen: bool) -> Row:
        palette = self.desk.palette
        left = [marks.pointer(is_chosen, palette), *entry.left]
        note = [span(f" {entry.note}", palette.muted)] if entry.note else []
        click = self.do_accept if is_chosen else partial(self.choose, entry.id)
        return row(width, left, note, on=palette.on_highlight if is_chosen else None, click=click)

    def output_of(self, work: Work, width: int) -> list[Row]:
        return self.output.rows(work, width, is_held=not self.scroll.at_end)

    def stopping(self, work: Work) -> Actions:
        if not work.is_running:
            return {}
        verb = "kill" if work.kind == "job" else "stop"
        return {"stop_item": ("" if work.is_foreign else verb, partial(self._stop, work, verb))}

    def _stop(self, work: Work, verb: str) -> None:
        if work.is_foreign:
            raise UsageError(work.why_unstoppable(self.desk.agent_label(work.session.agent)))

        def stop() -> None:
            self.desk.sessions.send(work.session.id, work.stop_command)

        question = f"{verb.capitalize()} “{one_line(work.name, 200)}”?"
        self.app.open_dialog(Confirm(self.app, verb.capitalize(), question, verb, stop, over=self))

    def _act(self, action: str) -> None:
        chosen = self.chosen(self.page(self.width))
        if chosen and action in chosen.actions:
            chosen.actions[action][1]()

    def do_accept(self) -> None:
        self._act("accept")

    def do_stop_item(self) -> None:
        self._act("stop_item")

    def do_down(self, step: int = 1) -> None:
        page = self.page(self.width)
        chosen = self.chosen(page)
        if chosen is None or len(page.entries) == 1:
            self.scroll.move(step)
        elif 0 <= (index := page.entries.index(chosen) + step) < len(page.entries):
            self.choose(page.entries[index].id)

    def do_up(self) -> None:
        self.do_down(-1)
