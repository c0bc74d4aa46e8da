"""The [panes] table."""

from typing import Literal

from zsx.config.tables import Table

BackendName = Literal["tmux", "zellij", "herdr"]


class PaneSettings(Table, frozen=True):
    backend: BackendName = "tmux"  # for new panes; a session keeps the one it was made with
    slice: str = ""  # systemd's
