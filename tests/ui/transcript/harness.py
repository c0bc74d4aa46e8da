"""A transcript over a text input, fed by the real fold."""

from bisect import bisect_left, bisect_right
from contextlib import asynccontextmanager
from pathlib import Path

from textual.app import App
from textual.widgets import Input

from zsx.config.themes import load_theme
from zsx.core import events as ev
from zsx.core import fold
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Text
from zsx.ui.palette import Palette, textual_theme
from zsx.ui.transcript.view import TranscriptView


def palette_of(name="zsx-dark", no_color=False):
    return Palette(load_theme(name, Path("absent")), no_color)


def reply(text, **fields):
    return ev.AssistantMessage((Text(text),), **fields)


class Log:
    """A message source that counts the rows it gives out."""

    def __init__(self):
        self.messages = {}
        self.rows_read = 0

    def session(self, name, *events):
        runtime = SessionRuntime(name)
        self.messages[name] = []
        self.add(runtime, *events)
        return runtime

    def add(self, runtime, *events, at=0):
        for event in events:
            # Steps of two leave gaps between the seqs of messages.
            record = ev.Record(runtime.id, runtime.seq + 2 * isinstance(event, ev.Stored), at, event)
            if isinstance(event, ev.Message):
                self.messages[runtime.id].append(record)
            fold.apply(runtime, record)

    def messages_before(self, session, seq, limit):
        end = bisect_left(self.messages[session], seq, key=lambda record: record.seq)
        return self._counted(self.messages[session][max(0, end - limit) : end])

    def messages_after(self, session, seq, limit):
        start = bisect_right(self.messages[session], seq, key=lambda record: record.seq)
        return self._counted(self.messages[session][start : start + limit])

    def _counted(self, records):
        self.rows_read += len(records)
        return records


class Harness(App):
    AUTO_FOCUS = "Input"

    def __init__(self, palette):
        super().__init__()
        self.register_theme(textual_theme(palette))
        self.theme = palette.theme.name
        self.source = Log()
        self.view = TranscriptView(palette, self.source)
        self.posted = []

    def compose(self):
        yield self.view
        yield Input(compact=True)

    def on_transcript_view_selected(self, message):
        self.posted.append(("selected", message.text))

    def on_transcript_view_open_subagent(self, message):
        self.posted.append(("subagent", message.id))

    def open(self, *events, name="one"):
        self.runtime = self.source.session(name, *events)
        self.view.show(self.runtime)
        return self.runtime

    def happen(self, *events, at=0):
        self.source.add(self.runtime, *events, at=at)
        self.view.sync(at)

    @property
    def strips(self):
        return self.view.render_lines(self.view.size.region)

    @property
    def rows(self):
        return [strip.text[1:].rstrip() for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.rows).rstrip()

    def row_of(self, words):
        return next(y for y, row in enumerate(self.rows) if words in row)


@asynccontextmanager
async def running(width=50, height=12, palette=None):
    """`height` is the transcript's own."""
    app = Harness(palette or palette_of())
    async with app.run_test(size=(width, height + 1)) as app.pilot:
        yield app
