"""Opening a session's statistics."""

from zsx.ui.handlers.base import HandlerBase


class StatisticsHandlers(HandlerBase):
    def why_not(self, action: str) -> str | None:
        """They can be had in the past too."""
        if action != "statistics":
            return super().why_not(action)
        return "no session is open" if self.desk.is_blank else None

    def do_statistics(self) -> None:
        from zsx.ui.dialogs.statistics import StatisticsDialog

        self.app.open_dialog(StatisticsDialog(self.app))
