"""Statistics actions."""

from zsx.ui.handlers.base import HandlerBase


class StatisticsHandlers(HandlerBase):
    pass
