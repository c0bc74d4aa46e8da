import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from tests.ui.transcript.harness import palette_of
from zsx.ui.layout.blocks import code_lines, diff_lines, markdown_lines, plain_lines
from zsx.ui.rows import span

PALETTE = palette_of()
BITS = ["a", "word", " ", "  ", "\n", "日本語", "👩‍👩‍👧", "❤️", "e\u0301", "x" * 30, "[/", "[a=1,b=2"]
DIFF = """\
--- a/q.sql
+++ b/q.sql
@@ -9,3 +9,2 @@
 select 1
--- a comment
-old
+++ new
@@ -40 +39 @@
-a
+b
"""


def shown(lines):
    return ["".join(segment.text for segment in line.segments).rstrip() for line in lines]


def markdown(text, width=40):
    return shown(markdown_lines(text, width, PALETTE))


def style_of(words, lines):
    return next(segment.style for line in lines for segment in line.segments if words in segment.text)


def rejoined(lines):
    return "".join(line.joint + line.text for line in lines if line.text is not None)[1:]


@given(st.lists(st.sampled_from(BITS), max_size=40).map("".join), st.integers(2, 30))
def test_wrapping_fits_the_width_and_loses_nothing(text, width):
    for lines in (
        plain_lines(text, width, PALETTE.text),
        code_lines(text + "\n", "python", width + 8, PALETTE),
    ):
        assert [row.rstrip() for row in rejoined(lines).split("\n")] == [r.rstrip() for r in text.split("\n")]
    assert max(map(cell_len, shown(plain_lines(text, width, PALETTE.text)))) <= width


def test_wrapping_prefers_spaces_and_counts_wide_characters_twice():
    assert shown(plain_lines("one two three", 8, PALETTE.text)) == ["one two", "three"]
    assert shown(plain_lines("a 日本語日本語", 7, PALETTE.text)) == ["a 日本", "語日本", "語"]


def test_inline_styles():
    lines = markdown_lines("## Head\n**bold** *slant* ~~gone~~ `code` <b>tag</b> &amp;", 60, PALETTE)
    assert shown(lines) == ["Head", "", "bold slant gone code <b>tag</b> &"]
    assert style_of("Head", lines).bold and style_of("bold", lines).bold
    assert style_of("slant", lines).italic and style_of("gone", lines).strike
    assert style_of("code", lines).color == PALETTE.info.color


def test_links_show_their_target_and_only_safe_ones_are_clickable():
    text = "[docs](https://a.example/x) ![map](https://a.example/m.png) [run](ssh://host) https://b.example."
    lines = markdown_lines(text, 200, PALETTE)
    assert shown(lines) == [
        "docs (https://a.example/x) image: map (https://a.example/m.png) run (ssh://host) https://b.example."
    ]
    links = [segment.style.link for segment in lines[0].segments if segment.style.link]
    assert links == ["https://a.example/x", "https://a.example/m.png", "https://b.example"]


@pytest.mark.prevents("raw control code")
@pytest.mark.parametrize(
    "text",
    [
        "\x1b[2J\x1b]0;title\x07 10%\r90% \ud83d \x9b1m \x01",
        "&#27;[2J &#x9b; a&#13;b &#x202e; &#7; &#x2028; &#9;",
        "[a](https://x.example/&#27;]0;t&#7;) ![&#13;](<https://x.example/\x1b\\>) <https://x.example/%1b>",
        "```&#27;\x1b[1m\n\x1b[2J\n```\n| &#10; |\n|-|\n| \x07 |",
    ],
)
def test_no_control_code_gets_through(text):
    lines = markdown_lines(text, 30, PALETTE) + plain_lines(text, 30, PALETTE.text)
    lines += code_lines(text, "sh", 30, PALETTE) + diff_lines(f"+{text}", 30, PALETTE)
    for segment in (span(text, PALETTE.text), *(segment for line in lines for segment in line.segments)):
        assert (segment.text + ((segment.style and segment.style.link) or "")).isprintable()


def test_lists_quotes_and_rules():
    text = "1. one two three four\n   - in\n     ```\n     code\n     ```\n1. two\n\n- [x] a\n- [ ] b\n\n> q\n\n---"
    assert markdown(text, 16) == [
        *["1. one two three", "   four", "   ◦ in", "      code", "2. two", ""],
        *["✓ a", "□ b", "", "▎ q", "", "─" * 16],
    ]


def test_tables_align_then_wrap_then_become_records():
    text = "| name | n |\n|:-:|--:|\n| 日本 | 1 |\n| a rather long cell | 100 |"
    assert markdown(text) == [
        "       name        │   n",
        "───────────────────┼────",
        "       日本        │   1",
        "a rather long cell │ 100",
    ]
    assert markdown(text, 16)[-2:] == [" a rather  │ 100", "long cell  │"]
    assert markdown(text, 12)[:3] == ["name: 日本", "n: 1", "─" * 12]


@pytest.mark.parametrize(
    ("language", "code", "role"),
    [
        ("python", 'x = """one\n\nif inside\n"""\nif after: pass', "string"),
        ("js", "/* one\n\nif inside\n*/\nif (after) {}", "comment"),
        ("c", "int a; /* one\n\nif inside\n*/\nif (after) {}", "comment"),
    ],
)
def test_strings_and_comments_run_over_lines(language, code, role):
    lines = code_lines(code, language, 40, PALETTE)
    assert style_of("if", lines[2:3]).color == PALETTE.syntax[role].color
    assert style_of("if", lines[4:]).color == PALETTE.syntax["keyword"].color


def test_a_diff_has_numbers_signs_and_syntax_colours():
    lines = diff_lines(DIFF, 40, PALETTE, "q.sql")
    assert shown(lines) == [
        *["  9   select 1", " 10 - -- a comment", " 11 - old", " 10 + ++ new"],
        *["  …", " 40 - a", " 39 + b"],
    ]
    assert style_of("select", lines).color == PALETTE.syntax["keyword"].color
    assert style_of("old", lines).bgcolor == PALETTE.on_removed.bgcolor
    assert shown(diff_lines(DIFF, 40, PALETTE))[0] == "q.sql"


def test_a_diff_hides_nothing():
    long = "word " * 30 + "end"
    lines = diff_lines(f"@@ -0,0 +1,2 @@\n+rm -rf x\recho fine\r\n+{long}\n", 30, PALETTE)
    assert rejoined(lines) == f"+ rm -rf x<U+000D>echo fine\n+ {long}"
    assert max(map(cell_len, shown(lines))) <= 30


def test_without_colour_no_style_has_any():
    palette = palette_of(no_color=True)
    lines = markdown_lines("# a\n[b](https://c.example) `d`\n```py\nif 1: 'e'\n```", 30, palette)
    styles = [s.style for line in lines + diff_lines(DIFF, 30, palette) for s in line.segments if s.style]
    assert styles and not any(style.color or style.bgcolor for style in styles)
    assert "`d`" in rejoined(lines)
