"""Trust actions."""

from zsx.ui.handlers.base import HandlerBase


class TrustHandlers(HandlerBase):
    pass
