"""Giving the terminal to a pane, and taking it back."""

import subprocess
from typing import TYPE_CHECKING

from zsx.core.errors import ZsxError
from zsx.core.text import one_line
from zsx.drivers.panes.backends.backend import Attachment
from zsx.ui.dialogs.base import Dialog
from zsx.ui.lending import terminal_lent
from zsx.ui.rows import BOLD, Row, row, span

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

READING_TIME_S = 1.5


class WayBack(Dialog):
    """Shown for a moment before the first attach: the pane has the whole screen from then on."""

    title = "Attaching"
    width = 56

    def __init__(self, app: "ZsxApp", way: Attachment) -> None:
        super().__init__(app)
        self._way = way

    def opened(self) -> None:
        self._timer = self.app.set_timer(READING_TIME_S, lambda: self.desk.perform("accept"))

    def closed(self) -> None:
        self._timer.pause()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette = self.desk.palette
        words = [span("To come back to zsx: ", palette.text), span(self._way.way_back, palette.accent + BOLD)]
        return [Row(), row(width, words), Row()], self.hints(width, ("accept", "go now"), ("back", "stay"))

    def do_accept(self) -> None:
        self.app.close_dialog()
        hand_over(self.app, self._way)

    do_attach = do_accept


def hand_over(app: "ZsxApp", way: Attachment) -> None:
    if way.returns_at_once:
        app.clerk.do(lambda: _run(way), _complain, "Attaching")
        return
    app.herald.close()  # so that the workers announce what happens meanwhile
    with terminal_lent(app):
        problem = _run(way)
    app.herald.open()
    _complain(problem)


def _run(way: Attachment) -> str:
    """Gives what went wrong, if anything."""
    quiet = subprocess.DEVNULL if way.returns_at_once else None
    try:
        done = subprocess.run(
            way.command, env=way.environment, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE, check=False
        )
    except OSError as error:
        return str(error)
    return one_line(done.stderr.decode(errors="replace")) if done.returncode else ""


def _complain(problem: str) -> None:
    if problem:
        raise ZsxError(f"Cannot attach: {problem}")
