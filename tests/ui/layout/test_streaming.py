from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ui.layout.test_blocks import PALETTE, rejoined, shown
from zsx.ui.layout import markdown
from zsx.ui.layout.blocks import markdown_lines
from zsx.ui.layout.lines import cells
from zsx.ui.layout.markdown import WINDOW, MarkdownStream
from zsx.ui.layout.tails import tail_stream

BITS = [
    *["\n", "\n", "\n", "\n\n", "\r\n", " ", "  ", "    ", "\t", "word", "some more words ", "日本語", "😀"],
    *["- ", "1. ", "7) ", "> ", "# ", "---", "===", "```", "```py\n", "~~~", '"""', "[ ] ", "**", "*", "`"],
    *[
        "a | b\n",
        "-|-\n",
        "| x | y |\n|--|:-:|\n",
        "[l](https://x.example)",
        "[r]: /u",
        "[r]",
        "<p>",
        "&#27;",
    ],
    *["\x1b[31m", "\r", "\u2028", "\ud83d", "\ude00"],
]
LONG = {
    "fence": "```python\n" + "".join(f"x{n} = 'a'\n\n" for n in range(600)) + "```\nafter",
    "string": '```python\nx = """\n' + "".join(f"if {n}\n" for n in range(600)),
    "fence in a list": "1. a\n   - b\n\n     ```\n" + "".join(f"     - x{n}\n" for n in range(600)),
    "list": "".join(f"1. item *{n}*\n" for n in range(600)),
    "loose list": "".join(f"- item {n}\n\n  more\n\n" for n in range(300)),
    "nested list": "- top\n" + "".join(f"  {n}. item\n" for n in range(1, 600)) + "- next",
    "list after a fence": "- ```\n  a\n  ```\n" + "".join(f"- item *{n}*\n" for n in range(600)),
    "quote": "".join(f"> line {n}\n>\n" for n in range(400)),
    "paragraph": "".join(f"line *{n}*\n" for n in range(600)),
    "table": "| name | value |\n|-|-:|\n" + "".join(f"| {n} | `v` |\n" for n in range(600)),
}


def streamed(text, sizes, width):
    stream, at, turn = MarkdownStream(width, PALETTE), 0, 0
    while at < len(text):
        size = sizes[turn % len(sizes)]
        stream.feed(text[at : at + size])
        at, turn = at + size, turn + 1
    stream.feed("", last=True)
    return stream.lines


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(BITS), min_size=10, max_size=80).map("".join),
    st.lists(st.integers(1, 25), min_size=1, max_size=5),
    st.integers(4, 50),
    st.sampled_from([40, 150, WINDOW]),
)
def test_any_chunking_gives_the_same_lines(text, sizes, width, window):
    with patch.object(markdown, "WINDOW", window):
        whole = markdown_lines(text, width, PALETTE)
        assert streamed(text, sizes, width) == whole
    assert all(cells(line.segments) <= width for line in whole)
    assert all(row.isprintable() for row in shown(whole))


PIECES = [
    *[
        "Some words.\n",
        "**Bold** start\n",
        "# Title\n",
        "\n",
        "\n",
        "\n",
        "\n",
        "> quote\n",
        "    code\n",
        "===\n",
    ],
    *[
        "- item\n",
        "1. item\n",
        "  more\n",
        "| x | y |\n|-|-|\n| 1 | 2 |\n",
        "```\n",
        "```py\n",
        "````\n",
        "~~~\n",
    ],
    *["- ```\n", "  ```\n", "  ```sh\n", "> ```\n", "``` a ` b\n", '"""\n', "\r\n"],
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=20, max_size=80).map("".join), st.integers(1, 8))
def test_a_tail_fills_its_rows_and_is_the_end_of_the_whole(text, rows):
    stream, is_cut = tail_stream(text, 30, PALETTE, rows)
    stream.feed("", last=True)
    whole = markdown_lines(text, 30, PALETTE)
    assert stream.lines == (whole[-len(stream.lines) :] if is_cut else whole)
    assert len(stream.lines) >= rows or not is_cut


@pytest.mark.parametrize("text", LONG.values(), ids=LONG)
def test_a_block_larger_than_the_window_looks_as_if_parsed_whole_and_costs_a_window(text):
    with patch.object(markdown, "WINDOW", len(text) * 100):
        whole = markdown_lines(text, 40, PALETTE)
    with patch.object(markdown, "parse_blocks", wraps=markdown.parse_blocks) as parse:
        assert streamed(text, [200], 40) == whole
    assert max(len(call.args[0]) for call in parse.call_args_list) < 200


def test_half_a_closing_fence_does_not_flash_up():
    stream = MarkdownStream(40, PALETTE)
    stream.feed("```\ncode\n``")
    assert shown(stream.lines) == [" code"]


@pytest.mark.parametrize("frame", ["{}", "- {}", "> {}", "```\n{}\n```", "- ```\n  {}\n  ```"])
def test_an_overlong_line_is_joined_again(frame):
    words = " ".join(f"w{number} #" for number in range(3000))
    lines = streamed(frame.format(words), [700], 60)
    assert rejoined(lines).removeprefix("• ") == words


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("x" * 1_000_000, 1_000_000),
        ("```c\n" + "x;" * 500_000, 500_000),
        (">" * 10_000 + " x", 1),
        ("- " * 1500 + "x", 1),
        ("[" * 20_000 + "x", 1),
        ("[x](" * 5000, 5000),
        ("*x " * 20_000, 20_000),
        ("\n" * 20_000 + "x", 1),
    ],
    ids=["line", "code", "quotes", "lists", "brackets", "links", "stars", "blanks"],
)
def test_pathological_input_loses_no_text_and_is_parsed_in_windows(text, kept):
    with patch.object(markdown, "parse_blocks", wraps=markdown.parse_blocks) as parse:
        lines = markdown_lines(text, 80, PALETTE)
    assert "".join(shown(lines)).count("x") == kept
    assert max(len("".join(call.args[0])) for call in parse.call_args_list) < 4 * WINDOW
    assert parse.call_count < 600
