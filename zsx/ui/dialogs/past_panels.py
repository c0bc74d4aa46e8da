"""The panels as they stood. Nothing can be done from them, and they read nothing of the present."""

from typing import TYPE_CHECKING

from zsx.sessions.background import Work
from zsx.ui.dialogs.browser import Page
from zsx.ui.dialogs.panels import Panels
from zsx.ui.past import PastDesk
from zsx.ui.rows import Row, paragraph
from zsx.ui.views.travel_bar import moment_words

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp


class PastPanels(Panels):
    def __init__(self, app: "ZsxApp", past: PastDesk, tab: str, entry: str) -> None:
        super().__init__(app, tab, entry)
        self.desk = past
        self.title = f"{self.title} · as it stood {moment_words(past)}"

    def page(self, width: int) -> Page:
        page = super().page(width)
        if self.tab == "subagents":
            entries = [each._replace(actions={"accept": each.actions["accept"]}) for each in page.entries]
        else:
            entries = [each._replace(actions={}) for each in page.entries]
        return page._replace(entries=entries)

    def output_of(self, work: Work, width: int) -> list[Row]:
        """What a job has written by its end does not change."""
        if work.is_running:
            words = "It was still running. Its log does not say how much it had written by then."
            return paragraph(words, width, self.desk.palette.muted)
        return super().output_of(work, width)
