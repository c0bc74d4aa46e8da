"""Commands about other machines."""

from typing import Annotated, Any

import typer

from zsx.cli.commands.help_pages import Group
from zsx.cli.commands.options import Json
from zsx.cli.hosts.arguments import hosts_in, offer_host_options, taken_apart
from zsx.cli.hosts.choice import chosen
from zsx.core.host_names import NO_HOSTS

app = typer.Typer()
Hosts = Annotated[
    list[str] | None,
    typer.Option(
        "--host",
        metavar="HOST",
        help="Another machine, by its name in the config or for ssh. Lists add it; other commands run there.",
    ),
]
NoHosts = Annotated[bool, typer.Option(NO_HOSTS, help="Leave out the config's other machines.")]


class RoutingGroup(Group):
    """Sends a command to the machine that it concerns."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, args)
        chosen.named, chosen.linked = hosts_in(ctx.params), None
        return rest

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if name is None or command is None:
            return name, command, words
        offer_host_options(self, command)
        if ctx.resilient_parsing or not (line := taken_apart(ctx, name, command, words)):
            return name, command, words
        chosen.named = hosts_in(ctx.params, *(level.values for level in line.levels))
        if not (chosen.named or line.ids("JOB")):
            return name, command, words
        from zsx.cli.hosts.routing import route

        if (status := route(line)) is not None:
            raise typer.Exit(status)
        return name, command, line.words()[1:] if chosen.linked else words


@app.command("hosts")
def list_hosts(as_json: Json = False) -> None:
    """List the other machines, and whether each answers."""
    from zsx.cli.hosts.listing import list_hosts

    list_hosts(as_json)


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
