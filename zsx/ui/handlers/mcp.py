"""Looking at the MCP servers."""

from zsx.ui.handlers.base import HandlerBase


class McpHandlers(HandlerBase):
    def do_mcp(self) -> None:
        from zsx.ui.dialogs.mcp_servers import McpServers

        self.app.open_dialog(McpServers(self.app))
