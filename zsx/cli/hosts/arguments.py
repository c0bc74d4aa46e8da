"""A command line taken apart, so that it can be looked into, changed and put together again."""

from copy import copy
from typing import Any, NamedTuple

import typer
from typer.core import TyperGroup

from zsx.core.host_names import NO_HOSTS

OF_HOSTS = ("--host", NO_HOSTS)
_SESSION_METAVARS = ("ID", "[ID]", "A", "B")


class Level(NamedTuple):
    """A command, or the group that it is in, with the words given for each of its parameters."""

    name: str
    command: Any  # typer keeps the class to itself
    values: dict[str, Any]

    def words(self) -> list[str]:
        options, arguments = [], []
        for parameter in self.command.params:
            if (value := self.values.get(parameter.name)) is None or not parameter.expose_value:
                continue
            each = list(value) if isinstance(value, list | tuple) else [value]
            if parameter.param_type_name == "argument":
                arguments += each
            else:
                option = max(parameter.opts, key=len)
                options += [option] if parameter.is_flag else [f"{option}={one}" for one in each]
        return [self.name, *options, *(["--", *arguments] if arguments else [])]


class CommandLine(NamedTuple):
    levels: list[Level]

    @property
    def name(self) -> str:
        """Such as "pane start"."""
        return " ".join(level.name for level in self.levels)

    @property
    def values(self) -> dict[str, Any]:
        return self.levels[-1].values

    def words(self) -> list[str]:
        """Without the options about hosts."""
        return [word for level in self.levels for word in level.words()]

    def ids(self, *other_metavars: str) -> list[str]:
        """The names of the parameters that were given a session's id."""
        metavars, parameters = (*_SESSION_METAVARS, *other_metavars), self.levels[-1].command.params
        return [it.name for it in parameters if it.metavar in metavars and self.values.get(it.name)]


def hosts_in(*given: dict[str, Any]) -> tuple[str, ...]:
    names = (name for values in given for name in values.get("hosts") or ())
    return (*dict.fromkeys(names), *[NO_HOSTS] * any(values.get("no_hosts") for values in given))


def offer_host_options(root: Any, command: Any) -> None:
    """Every command takes them after its name too, and its function is not given them."""
    taken = {option for parameter in command.params for option in parameter.opts}
    for parameter in root.params:
        if parameter.opts[0] in OF_HOSTS and parameter.opts[0] not in taken:
            command.params.append(offered := copy(parameter))
            offered.expose_value = False
    for each in command.commands.values() if isinstance(command, TyperGroup) else ():
        offer_host_options(root, each)


def taken_apart(context: Any, name: str, command: Any, words: list[str]) -> CommandLine | None:
    """None for a call for help and for a mistake, which typer answers."""
    levels = []
    while command:
        context = typer.Context(command, context, name, **command.context_settings)
        try:
            values, rest, _ = command.make_parser(context).parse_args(list(words))
        except typer.TyperException:
            return None
        levels.append(Level(name, command, values))
        if values.get("help") or not rest:
            return None if values.get("help") else CommandLine(levels)
        name, *words = rest
        command = command.commands.get(name) if isinstance(command, TyperGroup) else None
    return None
