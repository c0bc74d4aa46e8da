"""Rewind actions."""

from zsx.ui.handlers.base import HandlerBase


class RewindHandlers(HandlerBase):
    pass
