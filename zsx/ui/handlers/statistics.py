"""Opening a session's statistics."""

from zsx.ui.handlers.base import HandlerBase


class StatisticsHandlers(HandlerBase):
    def do_statistics(self) -> None:
        from zsx.ui.dialogs.statistics import StatisticsDialog

        self.app.open_dialog(StatisticsDialog(self.app))
