"""`zsx mcp`."""

import typer

from zsx.cli.commands.options import Json

app = typer.Typer()


@app.command()
def mcp(as_json: Json = False) -> None:
    """Connect to the MCP servers that apply here, and list their tools, or say why not."""
    from zsx.cli.mcp_servers import list_servers

    raise typer.Exit(list_servers(as_json))
