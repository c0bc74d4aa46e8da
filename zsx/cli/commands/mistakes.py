"""A command line that typer cannot take, worded as any other error is: the cause, and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

import typer

from zsx.cli.hosts.arguments import OF_HOSTS
from zsx.core.errors import UsageError
from zsx.core.text import one_line

_EXTRA = "Got unexpected extra argument"
_TEXTS = ("PROMPT", "TEXT", "TITLE", "QUESTION", "REASON", "FOCUS", "VALUE")
_NUMBERS = {"int": "a whole number", "float": "a number"}


@contextmanager
def reworded() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        if error.exit_code != UsageError.exit_status:
            raise
        raise UsageError(_explained(error)) from None


def name_of(parameter: Any) -> str:
    if parameter.param_type_name == "option":
        return str(max(parameter.opts, key=len))
    return str(parameter.metavar or parameter.name.upper()).strip("[].")


def choices_of(parameter: Any) -> list[str]:
    return [str(each) for each in parameter.type_descriptor.choices or ()]


def unknown_command(context: Any, word: str) -> UsageError:
    path = context.command_path
    commands = [name for name, each in context.command.commands.items() if not each.hidden]
    if (option := f"--{word}") in (name for it in context.command.get_params(context) for name in it.opts):
        fix = f"Write `{path} {option}`."
    elif context.parent is None and " " in word.strip():
        fix = "To give the agent a task, write `zsx run PROMPT`, or type it into `zsx`."
    elif context.parent is None and (word in (".", "..") or "/" in word):
        fix = "To work in a folder, go there and run `zsx`."
    else:
        fix = _did_you_mean(get_close_matches(word, commands, n=1)) + f"`{path} --help` lists the commands."
    return UsageError(f'"{one_line(word, 60)}" is not a command. {fix}')


def refuse_misplaced(context: Any, command: str) -> None:
    """A group's options are for a call without a command. Before one, they would be dropped unsaid."""
    path, its_own = context.command_path, set(map(name_of, context.command.commands[command].params))
    for option in (name_of(it) for it in context.command.params if context.params.get(it.name)):
        if option in OF_HOSTS or (option, command) == ("--no-detach", "open"):
            continue
        if option in its_own:
            raise UsageError(f"{option} goes after the command. Write `{path} {command} {option}`.")
        raise UsageError(f"{option} is for `{path}` alone, and not for `{path} {command}`. Leave it out.")


def _explained(error: Any) -> str:
    """typer keeps most of its classes of error to itself, so they are known by what they hold."""
    context = getattr(error, "ctx", None)
    path = context.command_path if context else "zsx"
    see = f"See `{path} --help`."
    if isinstance(error, typer.BadParameter) and error.param:
        return _of_value(error.param, path, see, is_missing=not error.message)
    if hasattr(error, "possibilities"):
        close = get_close_matches(error.option_name, error.possibilities or (), n=1)
        return f"`{path}` has no option {one_line(error.option_name, 60)}. {_did_you_mean(close)}{see}"
    if option := getattr(error, "option_name", None):
        if "requires" in error.message:
            return f"{option} needs a value. Write one after it."
        return f"{option} takes no value. Write it alone."
    if context and error.message.startswith(_EXTRA):
        extra = one_line(error.message.partition(" (")[2].removesuffix(")"), 60)
        takes_text = any(name_of(each) in _TEXTS for each in context.command.params)
        return (
            f'`{path}` does not expect "{extra}". {"Put text with spaces in quotes." if takes_text else see}'
        )
    return f"{error.format_message().rstrip('.')}. {see}"


def _of_value(parameter: Any, path: str, see: str, *, is_missing: bool) -> str:
    name = name_of(parameter)
    if is_missing:
        return f"`{path}` needs {name}. {'`zsx ls` lists the sessions.' if name == 'ID' else see}"
    if choices := choices_of(parameter):
        return f"{name} must be one of {', '.join(choices)}."
    if not (kind := _NUMBERS.get(parameter.bare_type())):
        return f"{name} cannot take that value. {see}"
    least, most = parameter.min, parameter.max
    limits = "" if least is None else f", {least} or more" if most is None else f" from {least} to {most}"
    return f"{name} must be {kind}{limits}."


def _did_you_mean(close: list[str]) -> str:
    return f'Did you mean "{close[0]}"? ' if close else ""
