"""`zsx trust`."""

from pathlib import Path
from typing import Annotated

import typer

from zsx.cli.commands.options import Json, Yes

app = typer.Typer()


@app.command()
def trust(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="Any folder of the repository.")
    ] = None,
    yes: Yes = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False,
    as_json: Json = False,
) -> None:
    """Show what the repository's .zsx/config.toml waits to set, and ask whether to trust it."""
    from zsx.cli.trusting import review, take_back

    (take_back if revoke else review)(folder, yes, as_json)
