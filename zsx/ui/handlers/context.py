"""Looking into the model's window, and making room in it."""

from zsx.core.commands import Compact
from zsx.ui.handlers.base import HandlerBase

_NO_MODEL = "--no-model"


class ContextHandlers(HandlerBase):
    def do_context(self) -> None:
        from zsx.ui.dialogs.context import ContextView

        self.app.open_dialog(ContextView(self.app))

    def do_compact(self, focus: str = "") -> None:
        state = self.desk.session
        self.desk.sessions.check_ready(state)
        self.tell_worker(Compact(without_model=True) if focus.strip() == _NO_MODEL else Compact(focus))
        if state.in_turn:
            self.desk.say("It will be compacted before its next step")
