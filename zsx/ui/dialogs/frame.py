"""The one widget that shows whichever dialog is open."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from zsx.core.text import one_line
from zsx.ui.canvas import Canvas
from zsx.ui.composer.editor import Editor
from zsx.ui.views.notices import error_rows

if TYPE_CHECKING:
    from zsx.ui.dialogs.base import Dialog

WHOLE_SCREEN = 0  # as the width of a sheet, makes it fill a screen of any size
_FULL_SCREEN_BELOW = 90


class DialogFrame(Widget):
    def __init__(self, on_wheel: Callable[[int], object]) -> None:
        super().__init__(id="dialog")
        self.field = Editor("field")
        self.field.soft_wrap = False
        self._above = Canvas("above", on_wheel)
        self._below = Canvas("below", on_wheel)

    def compose(self) -> ComposeResult:
        yield from (self._above, self.field, self._below)

    def show(self, dialog: "Dialog", screen: Size) -> None:
        has_field = dialog.placeholder is not None
        is_small = screen.width < _FULL_SCREEN_BELOW or screen.height < 20
        fills = dialog.placement == "sheet" and (is_small or dialog.width == WHOLE_SCREEN)
        width = screen.width if fills or dialog.placement == "bar" else min(dialog.width, screen.width)
        top = 0 if fills else max(0, min(3, (screen.height - 16) // 2))
        room = screen.height - 2 - has_field - (0 if fills else 2 * top)
        error = error_rows(dialog.desk, width - 2)  # the dialog may hide the usual place for it
        above, below = dialog.rows(max(1, width - 2), max(1, room - len(error)))
        below = [*below, *error]
        above_height = max(len(above), room - len(below)) if fills else len(above)
        height = above_height + has_field + len(below) + 2
        if dialog.placement == "bar":
            top = screen.height - height
        self.styles.width, self.styles.height = width, height
        self.styles.offset = ((screen.width - width) // 2, top)
        self.border_title = Content(one_line(dialog.title))
        base = dialog.desk.palette.on_background
        for canvas, rows, lines in ((self._above, above, above_height), (self._below, below, len(below))):
            canvas.styles.height = lines
            canvas.show(rows, base)
        self.field.display = has_field
        self.field.set_placeholder(dialog.placeholder or "")
        if self.field.text != dialog.text:
            self.field.set_text(dialog.text)
