"""typer's commands, with zsx's own help pages: whole summaries under headings, and none of Python's types."""

import inspect
from itertools import groupby
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from zsx.cli.commands.mistakes import choices_of, name_of, refuse_misplaced, reworded, unknown_command

_WHOLE = 500  # characters of a summary
_WIDEST_NAME = 24


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(_in_usage(each) for each in self.params if each.param_type_name == "argument")]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_parameters(self, ctx, formatter)


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with reworded():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with reworded():
            return super().invoke(ctx)

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if not ctx.resilient_parsing:
            if args[0] not in self.commands:
                raise unknown_command(ctx, args[0])
            refuse_misplaced(ctx, args[0])
        return super().resolve_command(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", "[COMMAND]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        shown: list[Any] = [each for each in self.commands.values() if not each.hidden]
        width = max(len(each.name) for each in shown)
        for heading, commands in groupby(shown, lambda each: each.rich_help_panel):
            with formatter.section(heading):
                formatter.write_dl([(it.name.ljust(width), it.get_short_help_str(_WHOLE)) for it in commands])
        _write_parameters(self, ctx, formatter)


def list_under(heading: str, family: typer.Typer) -> None:
    for command in family.registered_commands:
        command.cls, command.rich_help_panel = Command, heading
    for group in family.registered_groups:
        group.cls, group.rich_help_panel = Group, heading
        if group.typer_instance:
            list_under("Commands", group.typer_instance)


def _in_usage(argument: Any) -> str:
    name = name_of(argument) if argument.required else f"[{name_of(argument)}]"
    return name if argument.nargs == 1 else f"{name}..."


def _write_parameters(command: Any, context: Any, formatter: Any) -> None:
    shown = [each for each in command.get_params(context) if not each.hidden]
    arguments = [(name_of(it), it.help) for it in shown if it.param_type_name == "argument" and it.help]
    options = [_option_row(each) for each in shown if each.param_type_name == "option"]
    for heading, rows in (("Arguments", arguments), ("Options", options)):
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=_WIDEST_NAME)


def _option_row(option: Any) -> tuple[str, str]:
    names = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    words = inspect.cleandoc(option.help or "")
    if option.is_flag:
        return names, words
    if option.default not in (None, "") and option.show_default:
        words += f" The default is {option.default}."
    return f"{names} {option.metavar or '|'.join(choices_of(option)) or option.name.upper()}", words.strip()
