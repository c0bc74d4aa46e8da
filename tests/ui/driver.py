"""The real app on real workers and a real log, driven by keys."""

import asyncio
from contextlib import asynccontextmanager, closing

from textual import events

from zsx.sessions.host import Sessions
from zsx.ui.app import ZsxApp
from zsx.ui.desk import Launch
from zsx.ui.launch import make_desk

WIDE, NARROW = (120, 36), (80, 24)


def write_config(folders, server, extra="", model='model = "local/mock"'):
    """Ollama is pointed at the test's server too, so that the model picker asks nothing else."""
    folders.config.mkdir(parents=True, exist_ok=True)
    folders.config_file.write_text(
        f"""{model}
review.enabled = false
lessons.from_corrections = false
providers.local.base_url = "{server.base_url()}"
providers.ollama.base_url = "{server.base_url()}"
models."local/mock" = {{ context_window = 1000, input_price = 1000, output_price = 5000 }}
{extra}
"""
    )


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.desk = app, pilot, app.desk

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def draft(self):
        return self.app.composer.text

    async def until(self, condition, what=""):
        try:
            async with asyncio.timeout(20):
                while not condition():
                    await self.pilot.pause(0.01)
        except TimeoutError:
            raise AssertionError(f"never came to pass: {what}\n{self.text}") from None

    async def see(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts), texts)

    async def lose(self, text):
        await self.until(lambda: text not in self.text, f"no more {text}")

    async def press(self, *keys):
        """All at once, as a fast typist's keys arrive."""
        for key in keys:
            self.app.post_message(events.Key({" ": "space"}.get(key, key), key if len(key) == 1 else None))
        await self.handled()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.handled()

    async def handled(self):
        done = asyncio.Event()
        if self.app.call_later(done.set):
            await self.until(lambda: done.is_set() or not self.app.is_running)

    async def send(self, text):
        await self.press(*text, "enter")

    async def click(self, text):
        await self.see(text)
        y = next(y for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(self.lines[y].index(text), y))

    async def idle(self):
        await self.until(
            lambda: self.desk.session.outcome and not self.desk.session.in_turn, "the turn's end"
        )


@asynccontextmanager
async def running(folders, project, size=WIDE, session=None, watching=False):
    with closing(Sessions(folders)) as sessions:
        app = ZsxApp(make_desk(sessions, Launch(project, session)))
        if watching:
            app.desk.watch().want_history()
        try:
            async with app.run_test(size=size) as pilot:
                yield Driver(app, pilot)
        finally:
            app.desk.stop_watching()
        if app.crash:
            raise app.crash
