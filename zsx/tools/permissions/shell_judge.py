"""The verdict on a shell line: the strictest of those on its commands, redirections and arguments."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from zsx.core.text import one_line
from zsx.tools.permissions.command_rules import CommandPattern, offered_pattern
from zsx.tools.permissions.places import MAX_PATHS, Places, TooMany, changed_by
from zsx.tools.permissions.shell_reader import Command, read_line
from zsx.tools.permissions.verdict import ALLOWED, Verdict
from zsx.tools.permissions.words import Word
from zsx.tools.permissions.wrappers import is_transparent
from zsx.tools.workspace import resolved

_DESCRIPTORS = re.compile(r"/dev/(?:stdin|stdout|stderr|fd/[012])")


@dataclass(frozen=True)
class ShellRules:
    root: Path
    allow: Sequence[str]  # patterns
    deny: Sequence[tuple[str, str]]  # each rule with its pattern
    trusted: bool  # all is allowed that is not denied
    denies_reads: bool
    denies_writes: bool  # as a denial of reads does too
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
        self._places = Places(rules.root, self._line)

    def verdicts(self) -> Iterator[Verdict]:
        line, rules = self._line, self._rules
        could_be_denied = bool(self._deny) or rules.denies_writes
        if line.unreadable:
            yield self._unknown("The command could not be read in full.", could_be_denied)
        if line.hides_command or line.variables.may_run_code:
            yield self._unknown("What it runs is known only when it runs.", could_be_denied)
        yield from map(self._command, line.commands)
        if self._places.is_redefined and rules.denies_writes:
            yield Verdict("ask", "It changes how the shell finds files, so the deny rules cannot be checked.")
        try:
            yield from self._redirections()
            if rules.denies_writes:
                yield from self._arguments()
        except TooMany:
            yield self._unknown("It names too many files to check against the rules.", rules.denies_writes)

    def _unknown(self, reason: str, could_be_denied: bool) -> Verdict:
        return ALLOWED if self._rules.trusted and not could_be_denied else Verdict("ask", reason)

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
        if any(each.is_guess for each in (command, *_wrappers(command))):
            return True  # the runner's own rule decides
        return any(
            pattern.allows(command.words)
            or (pattern.is_exact and any(pattern.allows(outer.words) for outer in _wrappers(command)))
            for pattern in self._allow
        )

    def _stays_in_project(self, command: Command) -> bool:
        return (
            command.words[0].literal == "cd"
            and not self._places.is_lost
            and all(resolved(folder).is_relative_to(self._rules.root) for folder in self._places.folders)
        )

    def _redirections(self) -> Iterator[Verdict]:
        line = self._line
        # Linux opens the file behind a descriptor anew, so `<file >/dev/stdin` writes to it.
        reopens = any(_DESCRIPTORS.fullmatch(word.path or "") for word in line.writes)
        for word in (*line.writes, *(line.reads if reopens else ())):
            yield from self._redirection("edit", word, self._rules.denies_writes)
        for word in line.reads:
            yield from self._redirection("read", word, self._rules.denies_reads)

    def _redirection(self, tool: str, word: Word, could_be_denied: bool) -> Iterator[Verdict]:
        if word.path == os.devnull or _DESCRIPTORS.fullmatch(word.path or ""):
            return
        if not self._places.is_certain(word):
            name = one_line(word.source, 60)
            yield self._unknown(f"Where `{name}` leads is known only when it runs.", could_be_denied)
        for candidate in self._places.paths(word):
            verdict = self._rules.judge_path(tool, candidate)
            if verdict.action == "deny" or not self._rules.trusted:
                yield verdict

    def _arguments(self) -> Iterator[Verdict]:
        line, places = self._line, self._places
        named = [("edit", word) for command in line.commands for word in changed_by(command.invocation)]
        if self._rules.denies_reads:
            named += [("read", word) for command in line.commands for word in command.words]
            named += [("read", word) for values in line.variables.values.values() for word in values]
        spellings = (
            (tool, word, each)
            for tool, word in dict.fromkeys(named)
            for each in (word, *places.guesses(word))
        )
        paths = ((*spelling, path) for spelling in spellings for path in places.named_by(spelling[2]))
        for count, (tool, word, spelling, path) in enumerate(paths):
            if count == MAX_PATHS:
                raise TooMany
            verdict = self._rules.judge_path(tool, path)
            if verdict.action == "deny" and spelling is word:
                yield verdict
            elif verdict.action == "deny":
                yield Verdict(
                    "ask", f"`{one_line(word.source, 60)}` may name a denied file. {verdict.reason}"
                )


def _wrappers(command: Command) -> Iterator[Command]:
    while command.wrapper:
        command = command.wrapper
        yield command
