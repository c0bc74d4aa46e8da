"""Any text is laid out within its width and without control codes, and can be searched for."""

import re
from unittest.mock import patch

from rich.cells import cell_len

from tests.fuzz.mutating import ODD_TEXT, fuzzed, jumble, pieces, spoilt_text
from tests.ui.layout.test_blocks import DIFF, PALETTE, shown
from tests.ui.layout.test_streaming import BITS, PIECES
from zsx.core.errors import UsageError
from zsx.store.phrases import Phrase, flattened
from zsx.ui.layout import markdown
from zsx.ui.layout.blocks import diff_lines, markdown_lines
from zsx.ui.layout.diffs import parse_diff

MARKDOWN = [
    *BITS,
    *PIECES,
    *ODD_TEXT,
    "![a](b)",
    "<http://a.example>",
    "&#9;",
    "&#10;",
    "`&#27;`",
    "```c\n",
    "~~",
]
CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def assert_fit(lines, width):
    rows = shown(lines)
    assert [row for row in rows if CONTROL.search(row)] == []
    # Rich's two ways to measure disagree about a joiner that follows no character.
    assert [
        row for row in rows if cell_len(row) > width and not re.search("(?:^|[ \u200d])\u200d", row)
    ] == []


@fuzzed(150)
def test_markdown_in_any_pieces_is_as_the_whole_and_fits(random):
    text, width = (
        jumble(random, random.sample(MARKDOWN, random.choice([6, 20, 60])), 80),
        random.randint(4, 90),
    )
    with patch.object(markdown, "WINDOW", random.choice([40, 150, markdown.WINDOW])):
        stream = markdown.MarkdownStream(width, PALETTE)
        for piece in pieces(random, text):
            stream.feed(piece)
            assert_fit(stream.lines, width)
        stream.feed("", last=True)
        assert stream.lines == markdown_lines(text, width, PALETTE)
    assert_fit(stream.lines, width)


@fuzzed(100)
def test_a_spoilt_diff_fits_and_hides_no_changed_line(random):
    diff = spoilt_text(random, DIFF, [*ODD_TEXT, "\n@@ -0,0 +999999999 @@\n", "\n--- ", "\n+++ ", "\n\\ No"])
    width = random.randint(4, 90)
    assert_fit(diff_lines(diff, width, PALETTE, random.choice([None, "a.py", "\0"])), width)
    changed = {row.kind + row.text for row in parse_diff(diff)}
    assert changed >= set(re.findall(r"(?m)^(?!--- |\+\+\+ )[-+].*", diff))


@fuzzed(200)
def test_any_part_of_a_text_is_found_in_it(random):
    text = flattened(jumble(random, [*ODD_TEXT, "word", "AND", "NEAR("], 12))
    query = random.choice(pieces(random, text))
    try:
        phrase = Phrase(query)
    except UsageError:
        assert not query.strip()
        return
    start, end = phrase.span(text)
    assert query.strip().casefold().split()[0] in text[start:end].casefold()
