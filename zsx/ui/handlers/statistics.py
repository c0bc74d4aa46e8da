"""Opening a session's statistics."""

from zsx.core.errors import UsageError
from zsx.ui.handlers.base import HandlerBase


class StatisticsHandlers(HandlerBase):
    def do_statistics(self) -> None:
        from zsx.ui.dialogs.statistics import StatisticsDialog

        if self.desk.is_blank:
            raise UsageError("No session is open, so there are no statistics. Open one, or send a prompt.")
        self.app.open_dialog(StatisticsDialog(self.app))
