"""A captured screen as plain text, with the style of each character on demand."""

import re
from functools import cached_property
from typing import NamedTuple

_CODE = re.compile(
    r"\x1b(?:\[([\d;:]*)m|\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)?|.?)|[\0-\x08\x0b-\x1f\x7f]"
)
_GREYS = range(239, 251)  # of the 256 colours


class Style(NamedTuple):
    is_dim: bool = False
    is_grey: bool = False
    is_inverse: bool = False
    background: tuple[int, ...] = ()

    @property
    def is_faint(self) -> bool:
        return self.is_dim or self.is_grey


class Screen:
    def __init__(self, ansi: str) -> None:
        self._ansi = ansi
        rows = _CODE.sub("", ansi).replace("\xa0", " ").split("\n")
        self.text = "\n".join(row.rstrip() for row in rows).rstrip()

    @cached_property
    def styles(self) -> list[Style]:
        """One for each character of `text`."""
        styles: list[Style] = []
        style = Style()
        for ansi, row in zip(self._ansi.split("\n"), self.text.split("\n"), strict=False):
            in_row: list[Style] = []
            for at, piece in enumerate(_CODE.split(ansi)):
                if at % 2 == 0:
                    in_row += [style] * len(piece)
                elif piece is not None:
                    style = _restyled(style, piece)
            styles += [*in_row, *[style] * (len(row) + 1)][: len(row) + 1]
        return styles

    def without_ghost(self, start: int, end: int) -> str:
        """That text, less the dim or grey suggestion that ends it, on whose first character the cursor may be."""
        marks = [at for at in range(start, end) if self.text[at] not in " \n┃│"]
        whole = len(marks)
        while marks and self.styles[marks[-1]].is_faint:
            end = marks.pop()
        if 0 < len(marks) < whole and self.styles[marks[-1]].is_inverse:
            end = marks[-1]
        return self.text[start:end]


def squeezed(text: str) -> str:
    """The same however it was wrapped, and whatever the terminal made of its emoji."""
    return re.sub(r"[^\w!-~]+", "", text)


def _restyled(style: Style, codes: str) -> Style:
    numbers = (int(code[:4] or 0) for code in re.split("[;:]", codes.replace("::", ":")))
    for number in numbers:
        colour: tuple[int, ...] = (number,)
        if number in (38, 48, 58):
            colour = tuple(next(numbers, 0) for _ in range(3 if next(numbers, 0) == 2 else 1))
        if number == 0:
            style = Style()
        elif number in (2, 22):
            style = style._replace(is_dim=number == 2)
        elif number in (7, 27):
            style = style._replace(is_inverse=number == 7)
        elif 30 <= number <= 39 or 90 <= number <= 97:
            style = style._replace(is_grey=number == 90 or (number == 38 and _is_grey(colour)))
        elif 40 <= number <= 49 or 100 <= number <= 107:
            style = style._replace(background=() if number == 49 else colour)
    return style


def _is_grey(colour: tuple[int, ...]) -> bool:
    if len(colour) == 1:
        return colour[0] == 8 or colour[0] in _GREYS
    return max(colour) - min(colour) < 16 and 80 <= colour[0] <= 190
