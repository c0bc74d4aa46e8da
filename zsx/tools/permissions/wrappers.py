"""Programs that run another command, and how to find that command among their arguments."""

import getopt
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from zsx.tools.permissions.words import UNKNOWN_WORD, Word

Words = tuple[Word, ...]


class Unreadable(Exception):
    """What would run cannot be told from the text."""


class _Syntax(NamedTuple):
    """Options as getopt takes them. One that is not listed makes the command unreadable."""

    short: str = ""
    long: str = ""
    operands: int = 0  # that come before the command


_WRAPPERS = {
    "builtin": _Syntax(),
    "busybox": _Syntax(),
    "caffeinate": _Syntax("dimsut:w:"),
    "chroot": _Syntax(operands=1),
    "command": _Syntax("pvV"),
    "doas": _Syntax("nu:"),
    "env": _Syntax("i0vu:", "ignore-environment null unset="),
    "exec": _Syntax("cla:"),
    "flock": _Syntax("sxenouw:E:", "shared exclusive nonblock timeout=", operands=1),
    "ionice": _Syntax("tc:n:"),
    "nice": _Syntax("n:0123456789", "adjustment="),
    "nohup": _Syntax(),
    "setsid": _Syntax("cfw", "ctty fork wait"),
    "stdbuf": _Syntax("i:o:e:", "input= output= error="),
    "sudo": _Syntax("AbEHknPSu:g:p:", "user= group= non-interactive preserve-env"),
    "taskset": _Syntax("ac", operands=1),
    "time": _Syntax("plvf:", "portability verbose format="),
    "timeout": _Syntax("vk:s:", "foreground preserve-status verbose kill-after= signal=", operands=1),
    "watch": _Syntax("bcdegtn:", "interval="),
    "xargs": _Syntax(
        "0prtxa:d:E:I:J:L:n:P:s:", "null no-run-if-empty verbose max-args= max-procs= delimiter="
    ),
}
_SHELLS = frozenset({"sh", "bash", "dash", "ash", "ksh", "zsh"})
_FIND_ACTIONS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_OPAQUE = frozenset({"alias", "coproc", "enable", "fish", "parallel", "script", "su"})
# These change nothing about what the command under them may do.
_TRANSPARENT = frozenset({"command", "nice", "nohup", "time", "timeout"})


def program_name(word: Word) -> str:
    return (word.literal or "").rpartition("/")[2].lower()


def is_transparent(words: Words) -> bool:
    return words[0].literal in _TRANSPARENT and len(words) > 1


def wrapped(words: Words) -> Sequence[Words | str]:
    """What a command runs in its turn: commands as words, and scripts as text."""
    name, arguments = program_name(words[0]), words[1:]
    if name in _OPAQUE or (name == "hash" and arguments):
        raise Unreadable
    if name in _WRAPPERS:
        return _after_options(name, arguments)
    if name in _SHELLS:
        return _shell_script(arguments)
    if name in ("source", "."):
        return _script_file(arguments)
    if name in ("eval", "trap"):
        arguments = arguments[1:] if arguments and arguments[0].literal == "--" else arguments
        return [_script(arguments if name == "eval" else arguments[:1])]
    return _find_actions(arguments) if name == "find" else []


def _script(words: Words) -> str:
    if any(word.literal is None for word in words):
        raise Unreadable
    return " ".join(word.literal or "" for word in words)


def _after_options(name: str, arguments: Words) -> Sequence[Words | str]:
    syntax = _WRAPPERS[name]
    try:
        options, rest = getopt.getopt(
            [word.value or word.source for word in arguments], syntax.short, syntax.long.split()
        )
    except getopt.GetoptError:
        raise Unreadable from None
    start = len(arguments) - len(rest) + syntax.operands
    command = arguments[start:]
    if any(word.literal is None for word in arguments[:start]) or (command and command[0].source[0] == "-"):
        raise Unreadable
    if name == "command" and any(option in ("-v", "-V") for option, _ in options):
        return []
    if name == "watch":
        return [_script(command)]
    if name == "xargs" and command:
        placeholders = [value for option, value in options if option in ("-I", "-J")]
        return [_filled(command, placeholders[-1]) if placeholders else (*command, UNKNOWN_WORD)]
    return [command] if command else []


def _filled(command: Words, placeholder: str) -> Words:
    return tuple(Word(word.source, None) if placeholder in (word.value or "") else word for word in command)


def _shell_script(arguments: Words) -> Sequence[str]:
    flags, at = "", 0
    while at < len(arguments) and (option := _script(arguments[at : at + 1])).startswith(("-", "+")):
        if option in ("--version", "--help"):
            return []
        if option in ("--rcfile", "--init-file"):
            raise Unreadable
        letters = "" if option.startswith("--") else option
        flags += letters
        at += 1 + letters.lower().count("o")
    if "c" in flags:
        return [_script(arguments[at : at + 1])]
    return _script_file(() if "s" in flags else arguments[at:])


def _script_file(arguments: Words) -> Sequence[str]:
    """A script in a file is a program like any other. One that comes down a pipe is hidden code."""
    if not arguments or _script(arguments[:1]).startswith(("/dev/", "/proc/")):
        raise Unreadable
    return []


def _find_actions(arguments: Words) -> Sequence[Words]:
    commands, remaining = [], iter(arguments)
    for word in remaining:
        if word.literal in _FIND_ACTIONS:
            command = tuple(takewhile(lambda word: word.literal not in (";", "+"), remaining))
            commands.append(_filled(command, "{}"))
    return [command for command in commands if command]
