"""The command for the web view."""

from pathlib import Path
from typing import Annotated

import typer

from zsx.cli.commands.options import Json

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 7979,
    listen: Annotated[
        str, typer.Option("--listen", metavar="ADDRESS", help="Any but loopback needs --cert and --key.")
    ] = "127.0.0.1",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Let viewers change nothing. It has a token of its own.")
    ] = False,
    cert: Annotated[Path | None, typer.Option("--cert", metavar="FILE", help="A TLS certificate.")] = None,
    key: Annotated[Path | None, typer.Option("--key", metavar="FILE", help="The certificate's key.")] = None,
    renew: Annotated[
        bool, typer.Option("--renew", help="Make a new token, which shuts out old links and browsers.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the app in a browser."""
    from zsx.cli.serving import serve

    serve(listen, port, cert, key, read_only=read_only, renew=renew, as_json=as_json)
