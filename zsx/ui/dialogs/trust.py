"""What the repository's own config waits to set, and a yes or a no."""

from functools import partial
from typing import TYPE_CHECKING

from zsx.config.layers import Layers
from zsx.sessions.trusting import CAUTION, in_full, trust
from zsx.ui import marks
from zsx.ui.dialogs.base import Scroll, ScrollingDialog
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.rows import BOLD, Row, paragraph, row, span

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp


class TrustReview(ScrollingDialog):
    context = "inbox"
    title = "Trust this repository's config?"
    placement = "sheet"
    width = 90
    yields_to_typing = True

    def __init__(self, app: "ZsxApp", layers: Layers) -> None:
        super().__init__(app)
        self.scroll = Scroll()
        self._layers = layers
        self._laid_out: tuple[object, list[Row]] = (None, [])

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, flaw = self.desk.palette, self._layers.flaw
        if self._laid_out[0] != (width, palette):
            self._laid_out = (width, palette), self._settings(width)
        keys = [("deny", "close")] if flaw else [("allow", "trust it"), ("deny", "not now")]
        ending = paragraph(flaw or CAUTION, width, palette.error if flaw else palette.muted)
        below = [Row(), *ending, Row(), *self.hints(width, *keys)]
        return self.scroll.view(self._laid_out[1], width, max(2, height - len(below)), palette.warning), below

    def _settings(self, width: int) -> list[Row]:
        palette, layers = self.desk.palette, self._layers
        path = marks.short_path(str(layers.path))
        rows = paragraph(path if layers.exists else f"{path} is gone", width, palette.muted)
        indent = span("  ", palette.text)
        for heading, lines in in_full(layers).items():
            rows += [Row(), *paragraph(heading, width, palette.warning + BOLD)]
            wrapped = plain_lines("\n".join(lines), max(1, width - 4), palette.text)
            rows += [row(width, [indent, *line.segments]) for line in wrapped]
        return rows

    def do_allow(self) -> None:
        self.app.close_dialog()
        self.app.clerk.do(partial(trust, self.desk.sessions.folders, self._layers), self._trusted)

    def _trusted(self, _: None) -> None:
        self.desk.say("Trusted. It applies from the next turn")
        self.app.on_settings_saved()

    def do_deny(self) -> None:
        self.app.close_dialog()
