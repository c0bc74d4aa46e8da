"""The widget that shows rows, repainting only those that changed."""

from collections.abc import Callable

from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from zsx.ui.rows import OnClick, Row


class Canvas(Widget):
    ALLOW_SELECT = False

    class Clicked(Message):
        def __init__(self, canvas: "Canvas", action: OnClick) -> None:
            super().__init__()
            self.canvas = canvas
            self.action = action

        def is_outside(self, container: Widget) -> bool:
            return self.canvas.parent is not container

    def __init__(self, id: str, on_wheel: Callable[[int], object] | None = None) -> None:
        super().__init__(id=id)
        self._rows: list[Row] = []
        self._base = Style()
        self._strips: dict[int, Strip] = {}
        self._on_wheel = on_wheel

    def show(self, rows: list[Row], base: Style) -> None:
        old, self._rows = self._rows, rows
        if base != self._base or len(rows) != len(old):
            self._base = base
            self._strips.clear()
            self.refresh()
        elif changed := [y for y, row in enumerate(rows) if row.segments != old[y].segments]:
            width = self.size.width
            for y in changed:
                self._strips.pop(y, None)
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        width = self.size.width  # Textual works it out at each call
        return [self._strip(y, width).crop(crop.x, crop.right) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        return self._strip(y, self.size.width)

    def _strip(self, y: int, width: int) -> Strip:
        if (strip := self._strips.get(y)) is None or strip.cell_length != width:
            strip = Strip(self._rows[y].segments if 0 <= y < len(self._rows) else ())
            strip = self._strips[y] = strip.adjust_cell_length(width).apply_style(self._base)
        return strip

    def on_click(self, event: events.Click) -> None:
        clicks = self._rows[event.y].clicks if 0 <= event.y < len(self._rows) else ()
        if action := next((action for start, end, action in clicks if start <= event.x < end), None):
            self.post_message(self.Clicked(self, action))

    def on_mouse_scroll_down(self) -> None:
        self._wheel(1)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-1)

    def _wheel(self, step: int) -> None:
        if on_wheel := self._on_wheel:
            self.post_message(self.Clicked(self, lambda: on_wheel(step)))
