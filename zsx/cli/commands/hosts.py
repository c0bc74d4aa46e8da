"""Commands about other machines."""

import typer

app = typer.Typer()


@app.command(hidden=True)
def relay() -> None:
    """Serve this machine's sessions on stdin and stdout. Another machine's zsx runs this over ssh."""
    import os
    import sys

    from zsx.config.folders import Folders
    from zsx.sessions.machines.relay import Relay

    sink = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that no stray print gets into the protocol
    Relay(Folders.from_environment(), sys.stdin.fileno(), sink).serve()
