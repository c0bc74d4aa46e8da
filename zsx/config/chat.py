"""What config.toml says of any chat service."""

from typing import Literal

from zsx.config.tables import Table

Language = Literal["en", "zh"]


class ChatSettings(Table, frozen=True):
    users: tuple[str, ...] = ()  # none admits nobody
    language: Language = "en"
    folder: str = "."  # of new sessions
    agent: str | None = None  # None: that of any new session
    pane: tuple[str, ...] = ()  # a command to run in a pane, in place of `agent`
