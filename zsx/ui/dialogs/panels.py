"""The side panels opened in full: tabs, a list, and the detail of the chosen row."""

from functools import partial
from typing import TYPE_CHECKING

from rich.segment import Segment

from zsx.ui import marks
from zsx.ui.dialogs.browser import Browser, Page
from zsx.ui.dialogs.panel_tabs import TABS
from zsx.ui.rows import Row, bar

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp


class Panels(Browser):
    width = 100

    def __init__(self, app: "ZsxApp", tab: str, entry: str = "") -> None:
        """Without a `tab`, it opens on whichever has something going on."""
        super().__init__(app)
        self.title, state = marks.title_of(self.desk.shown), self.desk.viewed.session
        busy = {"jobs": state.running_jobs, "subagents": state.active_subagents, "tools": state.pending_tools}
        self._open(tab or next((name for name, items in busy.items() if items), "usage"), entry)

    def _open(self, tab: str, entry: str = "") -> None:
        self.tab, self.follows_detail = tab, tab == "jobs"
        self.choose(entry)

    def page(self, width: int) -> Page:
        return TABS[self.tab](self, width)

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        page, top = self.page(width), [self._tabs(width), Row()]
        footer = self.footer(page, width, ("next_tab", "next panel"))
        return [*top, *self.body(page, width, height - len(top) - len(footer))], footer

    def _tabs(self, width: int) -> Row:
        items = [self.pill(tab.capitalize(), tab == self.tab, partial(self._open, tab)) for tab in TABS]
        return bar(width, items, [], Segment(" "))

    def do_next_tab(self, step: int = 1) -> None:
        tabs = list(TABS)
        self._open(tabs[(tabs.index(self.tab) + step) % len(tabs)])

    def do_previous_tab(self) -> None:
        self.do_next_tab(-1)
