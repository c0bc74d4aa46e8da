"""What stands under the header of a terminal that is too small for the rest."""

from textual.geometry import Size

from zsx.core.text import one_line
from zsx.ui.desk import Desk
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.rows import Row, row, span

_LEAST_WIDTH, _LEAST_HEIGHT = 24, 8


def is_cramped(screen: Size) -> bool:
    return 0 < screen.width < _LEAST_WIDTH or 0 < screen.height < _LEAST_HEIGHT


def cramped_rows(desk: Desk, screen: Size, last_line: str) -> list[Row]:
    palette, (width, height) = desk.palette, screen
    problem = f"Too small. Enlarge to {_LEAST_WIDTH}×{_LEAST_HEIGHT} or more."
    said = f"{problem} {one_line(desk.flash.text, 200)}" if desk.flash else problem
    lines = [row(width, line.segments) for line in plain_lines(said, width, palette.warning)]
    return [*lines[: max(1, height - 2)], row(width, [span(last_line, palette.text)])]
