"""Context actions."""

from zsx.ui.handlers.base import HandlerBase


class ContextHandlers(HandlerBase):
    pass
