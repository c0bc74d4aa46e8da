"""A session's statistics: a table a tab, under its main figures."""

from functools import partial

from rich.segment import Segment

from zsx.core.errors import UsageError
from zsx.core.gaps import gap_with
from zsx.core.stages import STAGE_WORDS, stage_of
from zsx.sessions.statistics.gathering import Statistics
from zsx.sessions.statistics.tables import Table, tables
from zsx.ui import marks
from zsx.ui.dialogs.base import CursorDialog, left_out
from zsx.ui.rows import Item, Row, bar, paragraph, span, window
from zsx.ui.statistics import items, overview
from zsx.ui.statistics.loading import Follower
from zsx.ui.transcript.landing import Target

_EMPTY = {
    "turns": "No turns of its own yet. Each prompt starts one.",
    "ledger": "No usage has been recorded.",
    "tools": "No tool has been called.",
    "commands": "No command has been run.",
    "files": "No file has been edited. Changes that commands make are not seen here.",
    "errors": "Nothing has gone wrong.",
}
_TABS = list(_EMPTY)
_NEWEST_LAST = ("turns", "commands", "errors")
_NO_TEXT = "\0"  # no entry holds it, so the whole entry is the target
_TALLEST = 40
_TALL, _LOW = 26, 18  # rows


class StatisticsDialog(CursorDialog):
    context = "panels"
    placement = "sheet"
    width = 110

    def opened(self) -> None:
        self.desk = self.desk.viewed
        self.title = f"Statistics · {marks.title_of(self.desk.shown)}" + " · as it stood" * bool(
            self.desk.past
        )
        self._follower = Follower(self.app)
        self._follower.notice_changes()
        self._open("turns")

    def closed(self) -> None:
        self._follower.stop()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        """Always as many, so that the box keeps still from tab to tab."""
        self._follower.notice_changes()
        palette, statistics = self.desk.palette, self._follower.statistics
        can_go = [("accept", "go to it")] * bool(self._seq)
        foot = self.hints(width, *can_go, ("next_tab", "next table"), ("back", "close"))
        if self._follower.problem:
            foot[:0] = paragraph(self._follower.problem, width, palette.error)
        room = max(1, min(height, _TALLEST) - len(foot))
        rows = [self._tabs(width), *[Row()] * (height >= _LOW)]
        if statistics is None:
            rows += paragraph("Reading…", width, palette.muted)
        else:
            rows += self._overview(statistics, width, height)
            rows += self._listing(statistics, width, room - len(rows), 5 if height >= _TALL else 4)
        return [*rows, *[Row()] * (room - len(rows))][:room], foot

    def do_next_tab(self, step: int = 1) -> None:
        self._open(_TABS[(_TABS.index(self._tab) + step) % len(_TABS)])

    def do_previous_tab(self) -> None:
        self.do_next_tab(-1)

    def do_down(self, step: int = 1) -> None:
        self._choose(self._index + step)

    def do_accept(self) -> None:
        if not (seq := self._seq):
            return
        if gap_with(self.desk.shown.gaps, seq):
            raise UsageError("That was rewound, so the transcript no longer holds it.")
        self.app.close_dialog()
        if travel := self.app.travel:
            travel.do_travel_to(str(seq))
            return
        self.app.enter("transcript")
        self.app.transcript.land_on(Target(seq, None, _NO_TEXT))
        self.app.transcript.clear_search()

    @property
    def _table(self) -> Table:
        statistics = self._follower.statistics
        return tables(statistics, self.desk.now)[self._tab] if statistics else Table((), (), list)

    @property
    def _index(self) -> int:
        """The cursor stays on its item while others come and go. Until it is moved, it is on the newest."""
        rows = self._table.items
        if self._chosen is None:
            return max(0, len(rows) - 1) if self._tab in _NEWEST_LAST else 0
        at, identity = self._chosen
        if at < len(rows) and _identity(rows[at]) == identity:
            return at
        return next((at for at, item in enumerate(rows) if _identity(item) == identity), 0)

    @property
    def _seq(self) -> int:
        rows = self._table.items
        return getattr(rows[self._index], "seq", 0) if rows else 0

    def _open(self, tab: str) -> None:
        self._tab, self._first = tab, 0
        self._chosen: tuple[int, object] | None = None  # where it was, and which it is

    def _choose(self, index: int) -> None:
        if rows := self._table.items:
            index = max(0, min(index, len(rows) - 1))
            self._chosen = index, _identity(rows[index])

    def _tabs(self, width: int) -> Row:
        palette, state, statistics = self.desk.palette, self.desk.shown, self._follower.statistics
        tabs = []
        for tab in _TABS:
            count = (
                f" {len(statistics.errors)}" if tab == "errors" and statistics and statistics.errors else ""
            )
            tabs.append(self.pill(tab.capitalize() + count, tab == self._tab, partial(self._open, tab)))
        mark, stage = marks.session_mark(state, palette), stage_of(state)
        words = STAGE_WORDS[stage] if stage else marks.status_word(state)
        fits = sum(tab.segments[0].cell_length for tab in tabs) + len(words) + 6 <= width
        status = [Item([mark, span(f" {words}", mark.style or palette.text)])] * fits
        return bar(width, tabs, status, Segment(""))

    def _overview(self, statistics: Statistics, width: int, height: int) -> list[Row]:
        if height < _LOW:
            return []
        desk = self.desk
        rows = overview.figures(statistics, width, desk.palette)
        if self._tab == "turns" and len(statistics.turns) > 1:
            size = (width, 3 if height >= _TALL else 2)
            rows.append(Row())
            rows += overview.chart(statistics.turns, self._index, size, desk.now, desk.palette, self._choose)
        return [*rows, Row()]

    def _listing(self, statistics: Statistics, width: int, room: int, for_detail: int) -> list[Row]:
        palette, table, index = self.desk.palette, self._table, self._index
        if not table.items:
            return paragraph(_EMPTY[self._tab], width, palette.muted)
        for_detail *= room > 2 * for_detail
        self._page = listed = max(1, room - 2 - for_detail)
        self._first = first = window(len(table.items), index, listed, self._first)
        rows = [items.heading(table, width, palette)]
        for at, item in enumerate(table.items[first : first + listed], first):
            click = self.do_accept if at == index else partial(self._choose, at)
            rows.append(
                Row(items.line(table, item, width, palette, at == index).segments, [(0, width, click)])
            )
        rule = self.rule(width, left_out(first, max(0, len(table.items) - first - listed)))
        detail = items.detail(table.items[index], statistics, (width, for_detail), palette)
        return [*rows, *[Row()] * (1 + listed - len(rows)), rule, *detail]


def _identity(item: object) -> object:
    return next(getattr(item, key) for key in ("number", "name", "path", "seq") if hasattr(item, key))
