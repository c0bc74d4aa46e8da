"""What zsx asks of a multiplexer. Every call blocks, for a few seconds at most, and fails as a ZsxError."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from zsx.core.driven import Pane
from zsx.core.errors import ZsxError

Key = Literal[
    "enter", "escape", "up", "down", "left", "right", "tab", "space", "backspace", "ctrl+c", "ctrl+u"
]


class PaneGoneError(ZsxError):
    pass


class Launch(NamedTuple):
    name: str  # of the multiplexer's session or workspace
    command: Sequence[str]  # never read by a shell
    cwd: str
    environment: Mapping[str, str]  # all of the command's; it holds keys, so it goes in no file or argument
    columns: int = 120
    rows: int = 36


class Attachment(NamedTuple):
    """A command that gives this terminal to the pane."""

    command: list[str]
    environment: dict[str, str]
    way_back: str  # the keys that return, in words
    returns_at_once: bool = False  # it only switches the multiplexer that zsx itself runs in


class Backend(Protocol):
    """One is made for an environment, in which it finds its program and its server."""

    name: str

    def start(self, launch: Launch) -> Pane:
        """`pid` is the command's, or a process's that ends when it does."""

    def panes(self) -> list[Pane]:
        """Those that could be adopted; none when the program is missing or not running."""

    def find(self, target: str) -> Pane:
        """By the multiplexer's own way of naming one."""

    def capture(self, pane: Pane) -> str:
        """The live screen, a line for each row, with its colours as SGR codes where they can be had."""

    def paste(self, pane: Pane, text: str) -> None:
        """As one bracketed paste, with no Enter."""

    def type(self, pane: Pane, text: str) -> None:
        """One line, as if typed."""

    def press(self, pane: Pane, *keys: Key) -> None: ...

    def close(self, pane: Pane) -> None:
        """One that zsx started, with all that was made for it. It may be gone already."""

    def attachment(self, pane: Pane) -> Attachment: ...
