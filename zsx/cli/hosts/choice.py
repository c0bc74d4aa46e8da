"""The machines that this run of a command concerns. `routing` decides, before the command begins."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zsx.cli.hosts.linked import Linked


class Choice:
    named: tuple[str, ...] = ()  # as `wanted_hosts` takes them
    linked: "Linked | None" = None  # the one other machine that the command works on


chosen = Choice()
