"""Desktop notifications: which kind a terminal takes, and how each is written."""

import os
import shutil
import sys
from binascii import b2a_base64
from typing import Literal

from zsx.core.text import one_line
from zsx.sessions.notices.due import Notice

Route = Literal["osc9", "osc99", "osc777", "system", "off"]
_TERMINALS: dict[str, Route] = {
    "kitty": "osc99",
    "iterm": "osc9",
    "ghostty": "osc777",
    "wezterm": "osc777",
    "foot": "osc777",
    "warp": "osc777",
    "contour": "osc777",
}
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def own_terminal() -> str | None:
    """Its names. None if it is behind something that swallows the sequences."""
    names = os.environ
    if "STY" in names or "ZELLIJ" in names or names.get("TERM") in ("linux", "dumb"):
        return None
    # TERM and LC_TERMINAL cross SSH. The latter also leaks into terminals started from iTerm2.
    return f"{names.get('TERM', '')} {names.get('TERM_PROGRAM') or names.get('LC_TERMINAL', '')}"


def choose_route(terminal: str | None, is_remote: bool) -> Route:
    if terminal is None:
        return "system" if _notifier() else "off"
    if known := next((route for name, route in _TERMINALS.items() if name in terminal.lower()), None):
        return known
    # Nothing else could reach a remote user, and a terminal skips a sequence that it does not know.
    return "system" if _notifier() and not is_remote else "osc777"


def sequence(route: Route, notice: Notice) -> str:
    heading, body = one_line(notice.heading), one_line(notice.body)
    if route == "osc99":
        name = os.urandom(4).hex()
        title, text = (b2a_base64(each.encode(), newline=False).decode() for each in (heading, body))
        return f"\x1b]99;i={name}:d=0:e=1;{title}\x1b\\\x1b]99;i={name}:p=body:e=1;{text}\x1b\\"
    # A semicolon would begin another field, or make OSC 9 one of ConEmu's commands.
    heading, body = heading.replace(";", ","), body.replace(";", ",")
    if route == "osc9":
        return f"\x1b]9;{' · '.join(filter(None, (heading, body)))}\x1b\\"
    return f"\x1b]777;notify;{heading};{body}\x1b\\" if route == "osc777" else ""


def notifier_command(notice: Notice) -> list[str]:
    heading, body = one_line(notice.heading), one_line(notice.body)
    if sys.platform == "darwin":
        return ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), "--", heading, body]
    # notify-send expands backslash escapes in the body, and the desktop reads markup in it.
    for special, plain in (("\\", "\\\\"), ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        body = body.replace(special, plain)
    return ["notify-send", "--app-name=zsx", "--", heading, body]


def _notifier() -> str | None:
    if sys.platform == "darwin":
        return shutil.which("osascript")
    has_desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return shutil.which("notify-send") if has_desktop else None
