"""What the app loads before its first paint, and how often it wakes when nothing happens."""

import sys
from pathlib import Path

import pytest

from tests.ui.terminal import Terminal

READY = "local/mock"
LIST_IMPORTS = """
import atexit, sys, zsx.ui.launch as launch
atexit.register(lambda: print("In the end:", *sys.modules))
def make_app(desk, make=launch.make_app):
    app = make(desk)
    ready = type(app).on_ready
    def on_ready(self):
        atexit.register(print, "Imported:", *sys.modules)
        ready(self)
    type(app).on_ready = on_ready
    return app
launch.make_app = make_app
"""
UNUSED = ("aiohttp", "lark_oapi", "zsx.remote", "zsx.sessions.machines", "zsx.ui.hosts", "zsx.ui.served")
NOT_FOR_THE_FIRST_PAINT = (
    *("httpx2", "markdown_it", "mcp", "psutil", "pydantic", "pygments", "tomlkit", "typer"),
    *("textual.widgets._input", "textual.widgets._option_list", "zsx.drivers", "zsx.providers"),
    *("zsx.agent.lessons", "zsx.sessions.watching.monitor", "zsx.ui.handlers.table"),
)
MOST_OWN_MODULES = 230
QUIET_LOOKS = 22  # of 0.05 s each, so that a clock of one second would show


@pytest.fixture(autouse=True)
def config(folders):
    folders.config_file.parent.mkdir(parents=True, exist_ok=True)
    folders.config_file.write_text(f'model = "{READY}"\nproviders.local.base_url = "http://127.0.0.1:9"\n')


def test_the_first_paint_waits_for_nothing_that_it_does_not_need(project):
    with Terminal(project, prelude=LIST_IMPORTS) as terminal:
        terminal.see(READY)
        terminal.type("\x11")
        assert terminal.exit_status() == 0
    at_first, _, in_the_end = terminal.output.partition(b"Imported:")[2].decode().partition("In the end:")
    assert "zsx.ui.app" in in_the_end and not [name for name in in_the_end.split() if name.startswith(UNUSED)]
    names = at_first.split()
    assert "zsx.ui.app" in names and not [name for name in names if name.startswith(NOT_FOR_THE_FIRST_PAINT)]
    assert sum(name.startswith("zsx") for name in names) <= MOST_OWN_MODULES


@pytest.mark.prevents("archive read again")
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_thread_of_an_idle_app_wakes_and_yet_a_lone_escape_and_a_quit_get_through(project):
    prelude = "import zsx.sessions.watcher as watcher; watcher._LOOK_AGAIN_S = ()"
    with Terminal(project, prelude=prelude) as terminal:
        terminal.see(READY)
        threads, looks = Path(f"/proc/{terminal.process.pid}/task"), []

        def has_slept():
            looks.append([path.read_text().partition("ctxt")[2] for path in threads.glob("*/status")])
            return looks[-QUIET_LOOKS:] == [looks[-1]] * QUIET_LOOKS

        terminal.until(has_slept, "a second with no wake-up")
        terminal.type("/qui")
        terminal.see("/quit")
        terminal.type("\x1b")
        terminal.until(lambda: "/quit" not in terminal.text, "Esc closing the completions")
        terminal.type("\x11")
        assert terminal.exit_status() == 0
