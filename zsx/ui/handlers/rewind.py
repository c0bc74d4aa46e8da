"""Going back to before a prompt."""

from zsx.core.errors import UsageError
from zsx.core.text import one_line
from zsx.ui.handlers.base import HandlerBase


class RewindHandlers(HandlerBase):
    def do_rewind(self, argument: str = "") -> None:
        """`argument` is a prompt's number, or "undo". Without it: the cursor's prompt, or else the last."""
        from zsx.sessions.rewinding.planning import require_rewindable
        from zsx.ui.dialogs.rewind import UNDO, RewindDialog

        desk, word = self.desk, argument.strip().lower()
        require_rewindable(desk.session)
        if word == "undo":
            wanted = UNDO
        elif word.isdecimal() and len(word) < 10 and int(word):
            wanted = int(word)
        elif word:
            raise UsageError(f'"{one_line(argument, 40)}" is no prompt. Give its number, from 1, or "undo".')
        else:
            wanted = None
        seq = self.app.transcript.cursor_seq if desk.shown.id == desk.session.id else None
        self.app.open_dialog(RewindDialog(self.app, wanted, seq))
