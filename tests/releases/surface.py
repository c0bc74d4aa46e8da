"""Each name that a script, a config, a plug-in or a stored event can depend on, one to a line."""

import inspect

import msgspec.inspect as shapes
import typer.main

from zsx.cli.commands import app
from zsx.config.actions import ACTIONS
from zsx.config.settings import Settings
from zsx.config.themes import Theme
from zsx.core.events import StoredEvent
from zsx.sources.scribe import Reader, Scribe, Thread
from zsx.sources.source import Place, Presence, Sought, Source, Transcript


def surface():
    names = {*_commands("zsx", typer.main.get_command(app)), *(f"action {name}" for name in ACTIONS)}
    for label, kind in (("config", Settings), ("theme", Theme), ("event", StoredEvent)):
        names.update(_fields(f"{label} ", shapes.type_info(kind)))
    return sorted({*names, *(f"plug-in {name}" for name in _for_plug_ins())})


def _for_plug_ins():
    for kind in (Source, Transcript, Reader, Scribe):
        for name, member in vars(kind).items():
            function = getattr(member, "__func__", member)
            if name[0] != "_" and name not in ("named", "row_done") and inspect.isfunction(function):
                words = inspect.signature(function).parameters
                yield from (f"{kind.__name__}.{name} {at}:{word}" for at, word in enumerate(words))
    for kind in (Place, Transcript, Sought, Presence):
        yield from (f"{kind.__name__} {at}:{field}" for at, field in enumerate(kind._fields))
    fields = Thread.__struct_fields__
    yield from (f"Thread.{field}" for field in fields[: fields.index("id")])


def _commands(path, command):
    yield path
    for parameter in command.params:
        yield from (f"{path} {name}" for name in parameter.opts + parameter.secondary_opts if name[0] == "-")
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{path} {name}", inner)


def _fields(path, shape):
    match shape:
        case shapes.StructType():
            path += f"{shape.tag}." if shape.tag else ""
            yield path.rstrip(". ")
            for field in shape.fields:
                yield from _fields(f"{path}{field.encode_name}.", field.type)
        case shapes.UnionType():
            for each in shape.types:
                yield from _fields(path, each)
        case shapes.CollectionType():
            yield from _fields(path, shape.item_type)
        case shapes.DictType():
            yield from _fields(f"{path}*.", shape.value_type)
        case shapes.Metadata():
            yield from _fields(path, shape.type)
        case shapes.LiteralType():
            yield from (f"{path[:-1]} = {value}" for value in shape.values)
        case _:
            yield f"{path[:-1]}: {type(shape).__name__.removesuffix('Type').lower()}"
