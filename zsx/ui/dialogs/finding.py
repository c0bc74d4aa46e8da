"""The two bars that act as the user types: the list's filter and the transcript's search."""

from zsx.core.errors import ZsxError
from zsx.core.text import one_line
from zsx.ui.dialogs.base import Dialog
from zsx.ui.rows import Row


class ListFilter(Dialog):
    title = "Filter sessions"
    veils = False
    placement = "bar"
    placeholder = "Title, folder, agent, model or status"

    def opened(self) -> None:
        self.text = self.desk.roster.filter
        self.app.frame.field.set_text(self.text)
        self.app.frame.field.select_all()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        return [], self.hints(
            width, ("accept", "keep"), ("down", "next"), ("up", "previous"), ("back", "clear")
        )

    def text_changed(self) -> None:
        roster = self.desk.roster
        roster.filter, roster.followed = self.text.strip(), None

    def do_down(self) -> None:
        self.app.handlers.step_session(1)

    def do_up(self) -> None:
        self.app.handlers.step_session(-1)

    def do_accept(self) -> None:
        self.app.close_dialog()
        order = self.desk.roster.order()
        if order and all(state is not self.desk.session for state in order):
            self.app.show(order[0].id)

    def do_back(self) -> None:
        self.desk.roster.filter = ""
        super().do_back()


class TranscriptSearch(Dialog):
    title = "Search"
    veils = False
    placement = "bar"
    placeholder = "Text in this session"

    def opened(self) -> None:
        if self.text:
            self.text_changed()

    def closed(self) -> None:
        self.app.workers.cancel_group(self.app, "search")
        self.app.transcript.clear_search()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        return [], self.hints(width, ("accept", "earlier"), ("down", "later"), ("back", "close"))

    def text_changed(self) -> None:
        self._find(backwards=True, again=False)

    def do_accept(self) -> None:
        self._find(backwards=True, again=True)

    do_up = do_accept

    def do_down(self) -> None:
        self._find(backwards=False, again=True)

    def _find(self, *, backwards: bool, again: bool) -> None:
        async def find() -> None:
            self.title = "Search"
            try:
                if not self.text:
                    self.app.transcript.clear_search()
                elif not await self.app.transcript.find(self.text, backwards, again):
                    self.title = "Search: no match"
            except ZsxError as error:
                self.title = f"Search: {one_line(str(error), 60)}"
            self.app.redraw()

        self.app.run_worker(find, group="search", exclusive=True)  # type: ignore[arg-type]
