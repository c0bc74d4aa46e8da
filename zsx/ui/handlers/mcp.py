"""Mcp actions."""

from zsx.ui.handlers.base import HandlerBase


class McpHandlers(HandlerBase):
    pass
