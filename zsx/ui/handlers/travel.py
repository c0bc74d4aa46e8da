"""Travel actions."""

from zsx.ui.handlers.base import HandlerBase


class TravelHandlers(HandlerBase):
    pass
