"""Fading what lies behind a dialog."""

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class Veiled(Widget):
    """Goes before a widget that paints through `render_lines`, in a list of base classes."""

    _veil: Style | None = None

    def set_veil(self, veil: Style | None) -> None:
        if veil != self._veil:
            self._veil = veil
            self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        strips = super().render_lines(crop)
        if self._veil is None:
            return strips
        return [Strip([Segment(strip.text, self._veil)], strip.cell_length) for strip in strips]
