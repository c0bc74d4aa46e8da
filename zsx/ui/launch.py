"""Running the app, and leaving the terminal and every session in good order however it ends."""

import asyncio
import gc
import importlib
import os
import signal
import sys
from collections import Counter
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING

from zsx.config.themes import configured_theme
from zsx.core.commands import starts_work
from zsx.core.errors import ZsxError
from zsx.core.figures import plural
from zsx.core.text import terminal_safe
from zsx.sessions.host import Sessions
from zsx.sessions.system import REPLACED, was_replaced
from zsx.sessions.watcher import Watcher
from zsx.ui.desk import Desk, Launch
from zsx.ui.palette import Palette

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_COMMAND_PALETTE_NAMES = "CommandListItem CommandPalette DiscoveryHit Hit Hits Provider SimpleProvider"


def make_desk(sessions: Sessions, launch: Launch) -> Desk:
    sessions.started_in = launch.cwd
    settings = sessions.settings()
    palette = Palette(configured_theme(settings, sessions.folders), bool(os.environ.get("NO_COLOR")))
    return Desk(sessions, settings, palette, launch)


def make_app(desk: Desk) -> "ZsxApp":
    if desk.launch.is_read_only:
        from zsx.ui.served.read_only import ReadOnlyApp

        return ReadOnlyApp(desk)
    if desk.launch.page:
        from zsx.ui.served.app import ServedApp

        return ServedApp(desk)
    from zsx.ui.app import ZsxApp

    return ZsxApp(desk)


def run_app(sessions: Sessions, launch: Launch) -> str | None:
    """Returns "demo" when the user left in order to play the demo."""
    sessions.is_monitored = True
    sessions.reopen_watched()  # from now on, nothing in the app waits for an index to be rebuilt
    desk = make_desk(sessions, launch)
    for name in ("LINES", "COLUMNS"):  # Textual would believe them over the terminal
        os.environ.pop(name, None)
    _import_textual(kitty_keyboard=desk.settings.ui.kitty_keyboard, in_browser=bool(launch.page))
    from zsx.ui.app import SettingsSaved

    app = make_app(desk)
    watcher = Watcher(sessions, desk.board, lambda: app.post_message(SettingsSaved()))

    def settle() -> None:
        gc.freeze()  # start-up makes many objects and no garbage, so the collector was off for it
        gc.set_threshold(10_000)  # a frame makes thousands of objects, and nearly all go by themselves
        gc.enable()
        watcher.start()
        desk.watch().want_history()

    app.once_painted = desk.watch
    app.once_settled = settle
    try:
        asyncio.run(_run(app))
    finally:
        app.herald.restore_title()
        watcher.stop()
        desk.stop_watching()
    if app.drafts.unsaved:
        _print(terminal_safe(app.drafts.unsaved))
    if app.crash is not None:
        if was_replaced():
            raise ZsxError(REPLACED)
        from zsx.sessions.crashes import report_crash

        raise ZsxError(report_crash(app.crash, sessions.folders))
    if stopping := desk.stopped_on_exit:
        _print(f"Stopping {plural(len(stopping), 'session')}.")
        sessions.shut_down(stopping)
    _say_what_goes_on(desk)
    return app.return_value


def _say_what_goes_on(desk: Desk) -> None:
    going_on = {state.id for state in desk.running() if not desk.sessions.hosts(state.id)}
    lines = [
        f"Session {session[:8]} has not taken your prompt. It may yet; the text is kept as its draft."
        for session in {each.session for each in desk.unanswered if starts_work(each.command)}
    ]
    if count := len(going_on.difference(desk.stopped_on_exit)):
        lines.append(
            f"{plural(count, 'session')} still running. `zsx` comes back; `zsx stop --all` ends all."
        )
    away = Counter(
        state.host for state in desk.reachable if state.host and state.needs_worker and not state.is_watched
    )
    lines += [f"{plural(count, 'session')} still running on {host}." for host, count in away.items()]
    _print(*lines)


def _print(*lines: str) -> None:
    with suppress(OSError):  # the terminal may have hung up
        os.write(2, "".join(f"{line}\n" for line in lines).encode())


async def _run(app: "ZsxApp") -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, app.exit)
    page = app.desk.launch.page
    await app.run_async(mouse=app.desk.settings.ui.mouse, size=(page.width, page.height) if page else None)


def _import_textual(*, kitty_keyboard: bool, in_browser: bool = False) -> None:
    """Textual reads these once, on import. They are taken back so that the agent's commands do not inherit them."""
    wanted = {"TEXTUAL_FPS": "240"}  # a key waits for the next paint
    if in_browser:
        wanted["TEXTUAL_COLOR_SYSTEM"] = "truecolor"
    elif not kitty_keyboard:  # it drops or doubles composed text in some terminals
        wanted["TEXTUAL_DISABLE_KITTY_KEY"] = "1"
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    importlib.import_module("textual.constants")
    for name in added:
        del os.environ[name]
    _leave_out_command_palette()


def _leave_out_command_palette() -> None:
    """zsx has its own. Textual imports the one that it will never open, and a dozen widgets for it."""
    stand_in = ModuleType("textual.command")
    vars(stand_in).update({name: type(name, (), {}) for name in _COMMAND_PALETTE_NAMES.split()})
    sys.modules.setdefault(stand_in.__name__, stand_in)
