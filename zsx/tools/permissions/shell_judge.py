"""The verdict on a shell line: the strictest of those on its commands, redirections and arguments."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from zsx.core.text import one_line
from zsx.tools.globs import has_wildcard
from zsx.tools.permissions.command_rules import CommandPattern, offered_pattern
from zsx.tools.permissions.shell_reader import Command, read_line
from zsx.tools.permissions.verdict import ALLOWED, Verdict
from zsx.tools.permissions.words import Word
from zsx.tools.permissions.wrappers import is_transparent, program_name
from zsx.tools.workspace import MAX_PATH, located, resolved

_STREAMS = re.compile(r"/dev/(?:null|stdin|stdout|stderr|fd/[012])")
# A file's name inside an argument, as in --file=NAME, @NAME and HEAD:NAME.
_BEFORE_NAME = re.compile(r"[=@:]")
_MAX_FOLDERS = 16
_MAX_GLOB_MATCHES = 500
_MAX_GLOB_LEVELS = 2
_MAX_NAMED_PATHS = 3000


@dataclass(frozen=True)
class ShellRules:
    root: Path
    allow: Sequence[str]  # patterns
    deny: Sequence[tuple[str, str]]  # each rule with its pattern
    trusted: bool  # all is allowed that is not denied
    denies_reads: bool
    denies_writes: bool
    judge_path: Callable[[str, Path], Verdict]


def judge_line(text: str, rules: ShellRules) -> Verdict:
    asks = []
    for verdict in _Judge(text, rules).verdicts():
        if verdict.action == "deny":
            return verdict
        if verdict.action == "ask":
            asks.append(verdict)
    if not asks:
        return ALLOWED
    if uncovered := [ask for ask in asks if not ask.always]:
        return uncovered[0]
    return Verdict("ask", asks[0].reason, tuple(dict.fromkeys(rule for ask in asks for rule in ask.always)))


class _Judge:
    def __init__(self, text: str, rules: ShellRules) -> None:
        self._rules = rules
        self._line = read_line(text)
        self._allow = [CommandPattern(pattern) for pattern in rules.allow]
        self._deny = [(rule, CommandPattern(pattern)) for rule, pattern in rules.deny]
        # Any `cd` may have happened or not, so a relative path is judged from each folder that it could mean.
        self._folders = [rules.root]
        self._lost = False
        for command in self._line.commands:
            self._follow(command)

    def verdicts(self) -> Iterator[Verdict]:
        line, rules = self._line, self._rules
        if line.unreadable:
            could_be_denied = bool(self._deny) or rules.denies_writes
            yield self._unknown("The command could not be read in full.", could_be_denied)
        if line.hides_command:
            yield self._unknown("What it runs is known only when it runs.", bool(self._deny))
        yield from map(self._command, line.commands)
        for word in line.writes:
            yield from self._redirection("edit", word, rules.denies_writes)
        for word in line.reads:
            yield from self._redirection("read", word, rules.denies_reads)
        if rules.denies_reads:
            yield from self._arguments()

    def _unknown(self, reason: str, could_be_denied: bool) -> Verdict:
        return ALLOWED if self._rules.trusted and not could_be_denied else Verdict("ask", reason)

    def _follow(self, command: Command) -> None:
        words = command.invocation
        name = program_name(words[0]) if words else ""
        if name == "find" and any(word.literal in ("-execdir", "-okdir") for word in words):
            self._lost = True
        elif name in ("cd", "pushd"):
            path = _destination(words)
            if path is None or len(self._folders) > _MAX_FOLDERS:
                self._lost = True
            else:
                reached = [located(folder, path) for folder in self._folders]
                logical = [Path(os.path.normpath(folder)) for folder in reached]
                self._folders = list(dict.fromkeys([*self._folders, *logical, *map(resolved, reached)]))

    def _command(self, command: Command) -> Verdict:
        text = one_line(" ".join(word.source for word in command.words), 60)
        for rule, pattern in self._deny:
            if pattern.allows(command.words) or pattern.denies(command.invocation):
                return Verdict("deny", f"The rule {rule} denies `{text}`.")
        for rule, pattern in self._deny:
            if pattern.might_deny(command.invocation):
                return Verdict("ask", f"`{text}` may expand to something that {rule} denies.")
        if self._rules.trusted or self._is_allowed(command):
            return ALLOWED
        # The exact rule for the outermost wrapper covers what runs under it, and grants nothing more.
        outermost = [command, *(outer for outer in _wrappers(command) if not is_transparent(outer.words))][-1]
        offer = offered_pattern(outermost.words, self._line.has_inline_input)
        return Verdict("ask", f"No rule allows `{text}`.", (f"bash({offer})",) if offer else ())

    def _is_allowed(self, command: Command) -> bool:
        if is_transparent(command.words) or self._stays_in_project(command):
            return True
        return any(
            pattern.allows(command.words)
            or (pattern.is_exact and any(pattern.allows(outer.words) for outer in _wrappers(command)))
            for pattern in self._allow
        )

    def _stays_in_project(self, command: Command) -> bool:
        return (
            command.words[0].literal == "cd"
            and not self._lost
            and all(resolved(folder).is_relative_to(self._rules.root) for folder in self._folders)
        )

    def _redirection(self, tool: str, word: Word, could_be_denied: bool) -> Iterator[Verdict]:
        path = word.path
        if path and _STREAMS.fullmatch(path):
            return
        if path is None or word.is_glob or (self._lost and not path.startswith(("/", "~"))):
            name = one_line(word.source, 60)
            yield self._unknown(f"Where `{name}` leads is known only when it runs.", could_be_denied)
        for candidate in self._paths(word):
            verdict = self._rules.judge_path(tool, candidate)
            if verdict.action == "deny" or not self._rules.trusted:
                yield verdict

    def _arguments(self) -> Iterator[Verdict]:
        words = [word for command in self._line.commands for word in command.words] + self._line.values
        paths = (path for word in dict.fromkeys(words) for path in self._named_by(word))
        for count, path in enumerate(paths):
            if count == _MAX_NAMED_PATHS:
                yield Verdict("ask", "It names too many files to check against the deny rules.")
                return
            if (verdict := self._rules.judge_path("read", path)).action == "deny":
                yield verdict

    def _named_by(self, word: Word) -> Iterator[Path]:
        tail = _BEFORE_NAME.split(word.value or "")[-1]
        for name in [word, Word(tail, tail)] if tail and tail != word.value else [word]:
            # Prose that happens to end like a denied name is no file.
            prose = bool(re.search(r"\s", name.value or ""))
            yield from (path for path in self._paths(name) if not prose or os.path.lexists(path))

    def _paths(self, word: Word) -> Iterator[Path]:
        name = word.path
        if not name or len(name) > MAX_PATH:
            return
        expands = word.is_glob and sum(map(has_wildcard, name.split("/"))) <= _MAX_GLOB_LEVELS
        for folder in self._folders[:1] if name.startswith(("/", "~")) else self._folders:
            yield located(folder, name)
            if expands:
                pattern = str(located(Path(glob.escape(str(folder))), name))
                yield from map(Path, islice(glob.iglob(pattern), _MAX_GLOB_MATCHES))  # noqa: PTH207


def _wrappers(command: Command) -> Iterator[Command]:
    while command.wrapper:
        command = command.wrapper
        yield command


def _destination(words: Sequence[Word]) -> str | None:
    operands = [word for word in words[1:] if word.literal not in ("-L", "-P", "--")]
    if not operands:
        return "~"
    path = operands[0].path
    return None if not path or operands[0].is_glob or path[0] in "-+" or len(path) > MAX_PATH else path
