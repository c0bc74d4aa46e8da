"""Effort actions."""

from zsx.ui.handlers.base import HandlerBase


class EffortHandlers(HandlerBase):
    pass
