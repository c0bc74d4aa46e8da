"""The patterns of bash rules, and the pattern that "always" offers for a command."""

import re
from itertools import takewhile

from zsx.tools.permissions.wrappers import Words, program_name

_TOKEN = re.compile(r"\\[*\\]|.", re.DOTALL)
_NAME = re.compile(r"\w[\w:.-]*")
_INTERPRETER = re.compile(r"(?:python|node|ruby|perl|php|lua)[\d.]*")
_GIT_OPTIONS_WITH_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace"})

# "Always" lets the arguments vary after these. Every other command is offered exactly as it is.
_PROGRAMS = "ls pwd echo cat head tail wc grep diff which stat du df true pytest mypy tsc jest vitest eslint"
_SUBCOMMANDS = {
    "git": "status diff log show blame add commit rev-parse ls-files",
    "cargo": "build check test clippy fmt",
    "go": "build test vet fmt",
    "ruff": "check format",
    "npm": "test ls",
    "pnpm": "test",
    "yarn": "test",
    "pip": "list show",
    "docker": "ps images logs",
}
_OPEN_ENDED = frozenset(
    [(program,) for program in _PROGRAMS.split()]
    + [(program, name) for program, names in _SUBCOMMANDS.items() for name in names.split()]
)
_SCRIPT_RUNNERS = frozenset({("npm", "run"), ("pnpm", "run"), ("yarn", "run")})


class CommandPattern:
    """`*` is the only wildcard, and a last ` *` also matches nothing. `\\*` and `\\\\` are literal."""

    def __init__(self, pattern: str) -> None:
        self._pieces = [""]
        for token in _TOKEN.findall(pattern):
            if token == "*":
                self._pieces.append("")
            else:
                self._pieces[-1] += token[-1]
        self.is_exact = len(self._pieces) == 1

    def allows(self, words: Words) -> bool:
        """Only as it is written: `./git` and `PATH=. git` are not `git`."""
        spellings = (" ".join(word.canonical for word in words), " ".join(word.source for word in words))
        return any(map(self._matches, spellings))

    def denies(self, words: Words) -> bool:
        return self.allows(words) or any(
            self._matches(" ".join([name, *(word.value or word.source for word in arguments)]))
            for name, arguments in _readings(words)
        )

    def might_deny(self, words: Words) -> bool:
        """Whether the words that are unknown until it runs could turn it into a match."""
        for name, arguments in _readings(words):
            known = [
                word.literal or "" for word in takewhile(lambda word: word.literal is not None, arguments)
            ]
            start, fixed = " ".join([name, *known, ""]), self._pieces[0]
            if len(known) < len(arguments) and (
                f"{fixed} ".startswith(start) or (not self.is_exact and start.startswith(fixed))
            ):
                return True
        return False

    def _matches(self, text: str) -> bool:
        if self.is_exact:
            return text == self._pieces[0]
        first, *middle, last = self._pieces
        if not last and self._pieces[-2].endswith(" "):
            text += " "
        if not text.startswith(first):
            return False
        at = len(first)
        for piece in middle:
            if (at := text.find(piece, at)) < 0:
                return False
            at += len(piece)
        return text.endswith(last) and at <= len(text) - len(last)


def _readings(words: Words) -> list[tuple[str, Words]]:
    """The ways in which a denial looks at a command: by its program's bare name too, and past git's options."""
    if not words or not (name := program_name(words[0])):
        return []
    readings = [(name, words[1:]), ((words[0].literal or "").rpartition("/")[2], words[1:])]
    if name == "git":
        at = 1
        while at < len(words) and (option := words[at].value or words[at].source).startswith("-"):
            at += 2 if option in _GIT_OPTIONS_WITH_VALUE else 1
        readings.append((name, words[at:]))
    return readings


def offered_pattern(words: Words, inline_input: bool) -> str | None:
    """None when the same words could do anything the next time, through a variable or a program on stdin."""
    names = tuple(word.literal or "" for word in words[:3])
    for length in (1, 2):
        if names[:length] in _OPEN_ENDED:
            return " ".join([*names[:length], "*"])
    if names[:2] in _SCRIPT_RUNNERS and len(names) == 3 and _NAME.fullmatch(names[2]):
        return " ".join([*names, "*"])
    reads_program = _INTERPRETER.fullmatch(program_name(words[0])) and names[1:2] in ((), ("-",))
    if inline_input or reads_program or any(word.path is None for word in words):
        return None
    return re.sub(r"[*\\]", r"\\\g<0>", " ".join(word.canonical for word in words))
