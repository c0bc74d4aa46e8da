"""Plays the demo up to its approval, and writes the screen to docs/screenshot.svg."""

import asyncio
import os
import re
from pathlib import Path

from zsx.demo.stage import demo_sessions
from zsx.ui.app import ZsxApp
from zsx.ui.desk import Launch
from zsx.ui.launch import make_desk


async def take_screenshot() -> str:
    os.environ.pop("NO_COLOR", None)
    with demo_sessions() as (sessions, folder, first):
        app = ZsxApp(make_desk(sessions, Launch(folder, first, is_demo=True)))
        async with app.run_test(size=(120, 36)) as pilot, asyncio.timeout(60):
            states = app.desk.board.sessions.values()
            while len(app.desk.waiting()) < 2 or not any(state.reviews.count for state in states):
                await pilot.pause(0.1)
            await pilot.press(*"keep the public API stable")
            svg = app.export_screenshot(title="zsx demo").replace("<svg ", '<svg xml:space="preserve" ', 1)
            return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # it would load from a CDN


if __name__ == "__main__":
    Path(__file__).with_name("screenshot.svg").write_text(asyncio.run(take_screenshot()), encoding="utf-8")
