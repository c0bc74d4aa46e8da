"""Runs a multiplexer's program, and cleans the text that goes to and from it."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from os import defpath
from pathlib import Path

from zsx.core.driven import Pane
from zsx.core.errors import UsageError, ZsxError
from zsx.drivers.panes.backends.backend import PaneGoneError

TIMEOUT_S = 10.0
PASTE_BEGINS, PASTE_ENDS = "\x1b[200~", "\x1b[201~"
PANE_IDS = (
    *("TMUX", "TMUX_PANE", "ZELLIJ", "ZELLIJ_PANE_ID", "ZELLIJ_SESSION_NAME"),
    *("HERDR_ENV", "HERDR_PANE_ID", "HERDR_TAB_ID", "HERDR_WORKSPACE_ID"),
)
# Any call may start a server, which hands its environment to all of the user's later sessions.
_FOR_A_SERVER = re.compile(
    r"HOME|PATH|SHELL|USER|LOGNAME|LANG(UAGE)?|LC_[A-Z]+|TZ|TMPDIR|(COLOR)?TERM|TERMINFO(_DIRS)?|EDITOR|VISUAL"
    r"|XDG_[A-Z_]+|(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|SSH_AUTH_SOCK|LOCALE_ARCHIVE|ZDOTDIR"
    r"|(DY)?LD_LIBRARY_PATH|TMUX_TMPDIR|ZELLIJ_(SOCKET_DIR|CONFIG_DIR|CONFIG_FILE)|HERDR_CONFIG_PATH"
)
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_COLOURS = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\r\x0e\x0f]")


class ProgramError(ZsxError):
    """It ran, and failed."""

    def __init__(self, program: str, said: str) -> None:
        super().__init__(
            f"{program} failed: {said[-300:] or 'it gave no reason'}. Check that it works by itself."
        )
        self.said = said


class Program:
    def __init__(self, name: str, environment: Mapping[str, str], how_to_get: str) -> None:
        self.name, self._how_to_get = name, how_to_get
        self._path = shutil.which(name, path=environment.get("PATH", defpath))
        self.environment = {
            name: value for name, value in environment.items() if _FOR_A_SERVER.fullmatch(name)
        }

    @property
    def is_installed(self) -> bool:
        return self._path is not None

    @property
    def path(self) -> str:
        if self._path is None:
            raise UsageError(f"{self.name} is not installed. {self._how_to_get}")
        return str(Path(self._path).absolute())

    def run(self, *arguments: str, stdin: str = "", environment: Mapping[str, str] | None = None) -> str:
        try:
            done = subprocess.run(
                [self.path, *arguments],
                input=stdin.encode(),
                capture_output=True,
                env={**self.environment, **(environment or {})},
                cwd="/",  # a server would keep any other folder busy
                timeout=TIMEOUT_S,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise ZsxError(
                f"{self.name} did not answer in {TIMEOUT_S:g} s. Check that it works by itself."
            ) from None
        except (OSError, ValueError) as error:
            raise ZsxError(f"Cannot run {self.name}: {error}. Check that it works by itself.") from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace")
            raise ProgramError(self.name, typable(said).strip(" ."))
        return done.stdout.decode(errors="replace")


def gone(pane: Pane) -> PaneGoneError:
    return PaneGoneError(
        f"The {pane.backend} pane {pane.label or pane.id} has ended. Revive the session to go on."
    )


def without_pane_ids(environment: Mapping[str, str]) -> dict[str, str]:
    """A multiplexer refuses to attach inside a pane."""
    return {name: value for name, value in environment.items() if name not in PANE_IDS}


def pasteable(text: str) -> str:
    """Without an escape, nothing in it can end the paste or stand for a key."""
    return re.sub(r"\r?\n", "\r", _CONTROLS.sub("", text))  # a terminal pastes a line's end as CR


def typable(text: str) -> str:
    """On one line, and with no tab to complete a word."""
    return re.sub(r"[\r\t]", " ", pasteable(text))


def as_arguments(text: str) -> list[str]:
    """In pieces that the system takes as arguments, and that no parser takes for options."""
    return re.findall(r"-|.{1,30000}", text, re.DOTALL)


def screen_lines(dump: str) -> str:
    return _NOT_COLOURS.sub("", dump).removesuffix("\n")
