"""A rule with words set into it."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style

from zsx.ui.rows import Row, fitted, row, span, width_of


def labelled_rule(width: int, label: Sequence[Segment], glyph: str, style: Style) -> Row:
    label = fitted(label, width - 8)
    return row(
        width,
        [span(f"{glyph * 2} ", style), *label, span(f" {glyph * (width - 6 - width_of(label))}", style)],
    )
