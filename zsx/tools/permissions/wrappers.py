"""Programs that run another command, and how to find that command among their arguments."""

import getopt
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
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
# Homebrew's names for the GNU ones.
_GNU_NAME = re.compile(r"^g(?=(?:env|nice|nohup|stdbuf|time|timeout|xargs|find)$)")
# These have too many options to list, so denials look at each argument that could be the command.
_RUNNERS = re.compile(
    r"(?:strace|ltrace|valgrind|unshare|nsenter|chrt|setpriv|prlimit|setarch|pkexec|fakeroot|unbuffer|chronic"
    r"|arch|xcrun|xvfb-run|sandbox-exec|systemd-run|npx|bunx|uvx"
    r"|(?:uv|poetry|pipenv|pdm|hatch|pipx|conda|pixi) run|(?:npm|pnpm|yarn|bundle|direnv|mise|asdf) exec)(?= |$)"
)
_SHELLS = frozenset({"sh", "bash", "rbash", "dash", "ash", "ksh", "mksh", "zsh"})
_INPUT = re.compile(r"^/+(?:dev|proc)/|(?:^|/)(?:stdin|\d+)$")
_UNQUOTED_EXPANSION = re.compile(r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^'"\\$`])*+[$`]""", re.DOTALL)
_FIND_ACTIONS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_OPAQUE = frozenset(
    {"alias", "bind", "compgen", "coproc", "enable", "fc"}
    | {"csh", "fish", "tcsh", "parallel", "runuser", "script", "su"}
)
# These change nothing about what the command under them may do.
_TRANSPARENT = frozenset({"command", "nice", "nohup", "time", "timeout"})


def program_name(word: Word) -> str:
    return (word.literal or "").rpartition("/")[2].lower()


def is_transparent(words: Words) -> bool:
    return words[0].literal in _TRANSPARENT and len(words) > 1


def wrapped(words: Words) -> Sequence[Words | str]:
    """What a command runs in its turn: commands as words, and scripts as text."""
    name, arguments = _GNU_NAME.sub("", program_name(words[0])), words[1:]
    if name in _OPAQUE or (name == "hash" and arguments):
        raise Unreadable
    if name == "jobs" and any("x" in word.source for word in arguments[:1]):
        return [arguments[1:]] if arguments[1:] else []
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


def maybe_run(words: Words) -> Iterator[Words]:
    """A runner's arguments from each that is no option, up to the first that can be no option's value."""
    start = " ".join([program_name(words[0]), *(word.literal or "" for word in words[1:2])])
    if not (runner := _RUNNERS.match(start)):
        return
    rest = words[runner[0].count(" ") :]
    for at, (before, word) in enumerate(pairwise(rest), 1):
        if word.source.startswith("-") or word.source.isdigit():
            continue
        may_be_value = before.source.startswith("-") and before.source != "--" and "=" not in before.source
        if program_name(word) or not may_be_value:
            yield rest[at:]
        if not may_be_value:
            return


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
    if name in ("env", "sudo"):
        command = _with_assignments(command)
    if name == "watch":
        return [_script(command)]
    if name == "xargs" and command:
        placeholders = [value for option, value in options if option in ("-I", "-J")]
        return [_filled(command, placeholders[-1]) if placeholders else (*command, UNKNOWN_WORD)]
    return [command] if command else []


def _with_assignments(command: Words) -> Words:
    """Unlike the shell, `env` takes any word with a `=` for one, however it is quoted or split."""
    for at, word in enumerate(command):
        if word.is_assignment and not _UNQUOTED_EXPANSION.match(word.source):
            continue
        if word.literal is None:
            raise Unreadable
        name, equals, value = word.literal.partition("=")
        if not equals:
            break
        plain = Word(f"{name}={shlex.quote(value)}", word.literal)
        if not plain.is_assignment:
            raise Unreadable
        command = (*command[:at], plain, *command[at + 1 :])
    return command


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
    if not arguments or _INPUT.search(script := _script(arguments[:1])) or script.startswith("-"):
        raise Unreadable
    return []


def _find_actions(arguments: Words) -> Sequence[Words]:
    commands: list[list[Word]] = []
    is_open = False
    for before, word in pairwise((UNKNOWN_WORD, *arguments)):
        if not is_open and word.value is None and word.source.startswith(("-", "{", "$'")):
            raise Unreadable  # it may become an action
        if not is_open:
            is_open = word.literal in _FIND_ACTIONS
            commands += [[]] if is_open else []
        elif word.literal == ";" or (before.literal, word.literal) == ("{}", "+"):
            is_open = False
        else:
            commands[-1].append(word)
    return [_filled(tuple(command), "{}") for command in commands if command]
