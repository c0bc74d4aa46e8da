"""How many rows are read, and how many lines laid out."""

from unittest.mock import patch

import pytest

from tests.ui.layout.test_blocks import PALETTE
from tests.ui.transcript.harness import reply, running
from zsx.core import events as ev
from zsx.core.runtime import StreamingReply
from zsx.ui.layout import drawing, syntax
from zsx.ui.layout.blocks import markdown_lines
from zsx.ui.layout.markdown import MarkdownStream
from zsx.ui.layout.tails import tail_stream
from zsx.ui.transcript.entries import Look
from zsx.ui.transcript.live import LiveReply
from zsx.ui.transcript.messages import Fold

CODE = 'x = f("a")\n' * 150
WORDS = "if not code\n" * 20


def test_closed_blocks_and_finished_code_lines_are_not_drawn_again():
    stream = MarkdownStream(40, PALETTE)
    stream.feed("First **block**.\n\n```python\n")
    first = stream.lines[0]
    with patch.object(syntax, "_lex", wraps=syntax._lex) as lex:
        for number in range(400):
            stream.feed(f"x = {number}\n")
    assert lex.call_count == 400
    assert stream.lines[0] is first


@pytest.mark.prevents("long session that lags")
async def test_a_huge_session_costs_as_much_as_a_small_one():
    costs = []
    for count in (1000, 100_000):
        async with running() as app:
            runtime = app.source.session("one", *[reply("earlier")] * (count - 1), reply("last"))
            runtime.messages.clear()
            with patch.object(Look, "entry", autospec=True, side_effect=Look.entry) as laid_out:
                app.view.show(runtime)
                assert app.rows[-1] == "last"
                app.view.go_top()
                app.view.scroll_pages(1)
            costs.append((app.source.rows_read, laid_out.call_count))
    assert costs[0] == costs[1]
    assert costs[0][0] <= 150 and costs[0][1] <= 20


async def test_a_long_reply_is_laid_out_only_at_its_end_until_the_view_leaves_it():
    text = "".join(f"Paragraph {number}\n\n" for number in range(500))
    for ending in ([reply(text)], [ev.TurnStarted(), ev.StepStarted(1), ev.StreamToken(text)]):
        async with running() as app:
            with patch.object(drawing, "inline_spans", wraps=drawing.inline_spans) as paragraphs:
                app.open(ev.UserMessage("the prompt"), *ending)
            assert app.rows[-1] == "Paragraph 499" and "Paragraph 494" in app.rows
            assert paragraphs.call_count < 30
            app.happen(*[reply(text)] * (len(ending) > 1))
            app.view.scroll_lines(-600)
            assert "Paragraph 197" in app.rows
            app.view.go_top()
            assert "the prompt" in app.text and "Paragraph 0" in app.rows


@pytest.mark.parametrize(
    "text",
    [
        f"Here:\n```py\n{CODE}```",
        f'```py\n{CODE}s = """\n{WORDS}"""\nx = 1',
        "- item\n" * 150,
    ],
    ids=["fence", "string", "list"],
)
def test_of_one_long_block_only_the_end_is_laid_out(text):
    with (
        patch.object(syntax, "_lex", wraps=syntax._lex) as lexed,
        patch.object(drawing, "indented", wraps=drawing.indented) as drawn,
    ):
        stream, is_cut = tail_stream(text, 40, PALETTE, 10)
        stream.feed("", last=True)
    assert is_cut and lexed.call_count < 50 and 10 <= drawn.call_count < 60
    assert stream.lines == markdown_lines(text, 40, PALETTE)[-len(stream.lines) :]


def test_a_view_that_lags_behind_one_long_block_does_not_start_it_over():
    streaming = StreamingReply()
    live = LiveReply(streaming, Look(40, PALETTE))
    with patch.object(MarkdownStream, "feed", autospec=True, side_effect=MarkdownStream.feed) as fed:
        for chunk in ["a|b\n-|-\n", *["1|2\n" * 15] * 12]:
            streaming.text.append(chunk)
            live.catch_up(rows=10)
        text = "".join(streaming.text) + "3|4\n" * 15
        entry = live.finished(reply(text), Fold.CLOSED, rows=10)
    assert sum(len(call.args[1]) for call in fed.call_args_list) < 1.2 * len(text)
    assert entry.lines == markdown_lines(text, 40, PALETTE)
