"""A pane's screen in a place of another size."""

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from zsx.core.text import terminal_safe
from zsx.ui.panes.fitting import fit

PIECES = (
    *(
        "\x1b[31m",
        "\x1b[48;2;1;2;3m",
        "\x1b[0m",
        "\x1b[4:3m",
        "\x1b[38;5m",
        "\x1b[2J",
        "\x1b]52;c;eA==\x07",
        "\x1b",
    ),
    *(
        "\x1b]8;;http://x\x1b\\",
        "\r",
        "\n",
        "\t",
        "\x07",
        "\x9b",
        "日本語",
        "é",
        "word ",
        " " * 9,
        "─" * 30,
        "│",
        "1. ",
    ),
)


def plain(ansi, *size):
    return ["".join(each.text for each in line).rstrip() for line in fit(ansi, *size)]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join), st.integers(4, 70), st.integers(1, 20))
def test_any_screen_fits_and_brings_only_styles(ansi, width, height):
    lines = fit(ansi, 60, width, height, no_color=True)
    assert len(lines) <= height
    for line in lines:
        text = "".join(each.text for each in line)
        assert cell_len(text.rstrip()) <= width and terminal_safe(text) == text
        assert not any(it.style and (it.style.color or it.style.bgcolor or it.style.link) for it in line)


def test_colours_stay_and_go_on_over_lines():
    first, second = fit("\x1b[1;31mred\nstill\x1b[39m own", 20, 20, 5)
    assert first[0].style.color.number == second[0].style.color.number == 1
    assert second[1].style.bold and second[1].style.color is None


def test_boxes_narrow_and_prose_is_folded_anew():
    screen = [
        "╭" + "─" * 38 + "╮",
        "│ > 日本" + " " * 31 + "│",
        "● one two three four five six seven",
        "  eight nine",
    ]
    assert plain("\n".join(screen), 40, 24, 9) == [
        "╭" + "─" * 22 + "╮",
        "│ > 日本" + " " * 15 + "│",
        "● one two three four",
        "  five six seven eight",
        "  nine",
    ]


def test_gaps_close_before_the_top_is_cut():
    screen = "top\n\n\n\nmiddle\n\nbottom\n\n\n"
    assert plain(screen, 20, 20, 7) == screen.split("\n")[:7]
    assert plain(screen, 20, 20, 3) == ["top", "middle", "bottom"]
    assert plain(screen, 20, 20, 2) == ["middle", "bottom"]


def test_a_background_that_tmux_cut_at_the_last_word_reaches_the_edge():
    screen = "\x1b[44m> one two three four five six\n\n\x1b[49mown \x1b[41mbadge\x1b[49m\n\x1b[44m> short"

    def shaded(width):
        lines = fit(screen, 30, width, 9)
        return [sum(it.cell_length for it in line if it.style and it.style.bgcolor) for line in lines]

    assert shaded(40) == [30, 0, 5, 30]
    assert shaded(20) == [20, 20, 0, 5, 20]
