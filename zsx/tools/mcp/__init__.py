"""Tools that MCP servers provide. Only `client` imports the `mcp` package, which takes seconds."""
