"""The files that the words of a shell line could name."""

import codecs
import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from zsx.tools.globs import alternatives, has_wildcard
from zsx.tools.permissions.shell_reader import Command, ShellLine
from zsx.tools.permissions.words import Word
from zsx.tools.permissions.wrappers import Words, program_name
from zsx.tools.workspace import MAX_PATH, located, resolved

MAX_PATHS = 3000
_MAX_FOLDERS = 16
_MAX_SPELLINGS = 64
_MAX_NESTED_VARIABLES = 3
# A file's name inside an argument, as in --file=NAME, @NAME, HEAD:NAME and -fNAME.
_BEFORE_NAME = re.compile(r"[=@:]|^-\w")
_EXPANSION = re.compile(
    r"\$'(?P<escaped>(?:[^'\\]|\\.)*)'|\$(?P<name>\w+)|\$(?=\")|\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`"
    r"|\$\{(?P<braced>\w+)(?::?[-=+](?P<default>[^{}]*)|[^{}]*)\}|(?P<here>^~\+)|(?P<range>\{\w+\.\.[\w.]+\})"
)
_CLASS_OF_BASH = re.compile(r"\[\^?\[:\w+:\][^\]]*\]|\[\^\]?[^\]]*\]")  # which Python would read otherwise
_OF_THE_PROCESS = re.compile(r"/(?:proc/(?:self|thread-self)|dev/fd)/(?:\.\./)?(?:cwd/)?")
_CHANGES_LOOKUP = re.compile(r"CDPATH|GLOBIGNORE|BASHOPTS|cdable_vars|(?:dot|nocase|ext)glob|globstar")
_CHANGES_ALL_OPERANDS = frozenset({"tee", "rm", "rmdir", "mv", "touch", "truncate", "mkdir", "chmod"})


class TooMany(Exception):
    """There are more names than can be checked."""


class Places:
    """Any `cd` may have happened or not, so a relative path is judged from each folder that it could mean."""

    def __init__(self, root: Path, line: ShellLine) -> None:
        self._variables = line.variables.values
        self._steps_left = MAX_PATHS
        self.folders = [root]
        self.is_lost = False  # the line may be in a folder that is not among those
        words = [word for command in line.commands for word in command.words]
        uses_home = any(re.search(r"~|\$\{?HOME|^cd$", w.source) for w in (*words, *line.reads, *line.writes))
        self.is_redefined = ("HOME" in self._variables and uses_home) or any(
            _CHANGES_LOOKUP.match(word.value or word.source) for word in words
        )
        self._makes_links = any(program_name(word) == "ln" for word in words)
        for command in (*line.commands, *(command for command in line.commands if command.may_repeat)):
            self._follow(command)

    def is_certain(self, word: Word) -> bool:
        """Whether `paths` has every file that it could lead to."""
        path = word.path
        if not path or word.is_glob or self._makes_links or self.is_redefined:
            return False
        # Such a path leads zsx and the shell to different files.
        places = (located(folder, path) for folder in self.folders)
        if any(_OF_THE_PROCESS.search(f"{place}\n{os.path.normpath(place)}") for place in places):
            return False
        return not self.is_lost or path.startswith(("/", "~"))

    def paths(self, word: Word) -> Iterator[Path]:
        name = word.path
        if not name or len(name) > MAX_PATH:
            return
        if own := _OF_THE_PROCESS.match(name):
            name = name[own.end() :] or "."
        for folder in self.folders[:1] if name.startswith(("/", "~")) else self.folders:
            yield located(folder, name)
            if word.is_glob:
                yield from _matches(folder, name)

    def named_by(self, word: Word) -> Iterator[Path]:
        """As an argument, which may hold a name after an option's."""
        tail = _BEFORE_NAME.split(word.value or "")[-1]
        for name in [word, Word(tail, tail)] if tail and tail != word.value else [word]:
            # Prose that happens to end like a denied name is no file.
            prose = bool(re.search(r"\s", name.value or ""))
            yield from (path for path in self.paths(name) if not prose or os.path.lexists(path))

    def guesses(self, word: Word) -> Iterator[Word]:
        """What a word with expansions could become, by the line's own variables. Others count as empty."""
        if word.path is not None or len(word.source) > MAX_PATH:
            return
        for spelling in islice(self._spellings(word.source, 0), _MAX_SPELLINGS):
            for text in islice(alternatives(re.sub(r"[\"'\\\0]", "", spelling)), _MAX_SPELLINGS):
                for name in dict.fromkeys([text, *text.strip("()").split()[:_MAX_SPELLINGS]]):
                    yield Word(name, name, has_wildcard(name))

    def _spellings(self, source: str, depth: int) -> Iterator[str]:
        choices: list[Sequence[str]] = []
        done = 0
        for match in _EXPANSION.finditer(source):
            choices += [source[done : match.start()]], self._values(match, depth)
            done = match.end()
        return ("".join(parts)[:MAX_PATH] for parts in product(*choices, [source[done:]]))

    def _values(self, expansion: re.Match[str], depth: int) -> list[str]:
        if expansion["escaped"]:
            with suppress(UnicodeError):
                return [codecs.decode(expansion["escaped"].encode(), "unicode_escape", "ignore")]
        if expansion["range"]:
            return ["*"]
        name = expansion["name"] or expansion["braced"]
        before, after = expansion.string[: expansion.start()], expansion.string[expansion.end() :]
        values = ["~" if name == "HOME" else "."] if after.lstrip('"').startswith("/") else []
        values += [""] if before.strip('"') or not values else []
        values += filter(None, [expansion["default"]])
        known = self._variables.get(name, ()) if depth < _MAX_NESTED_VARIABLES else ()
        self._steps_left -= len(known)
        if self._steps_left < 0:
            raise TooMany
        for word in known:
            values += islice(self._spellings(word.source, depth + 1), _MAX_SPELLINGS)
        return list(dict.fromkeys(values))

    def _follow(self, command: Command) -> None:
        words = command.invocation
        name = program_name(words[0]) if words else ""
        if name == "find" and any(word.literal in ("-execdir", "-okdir") for word in words):
            self.is_lost = True
        if name not in ("cd", "pushd"):
            return
        operands = (word for word in words[1:] if word.literal not in ("-L", "-P", "--"))
        word = next(operands, Word("~", "~"))
        is_known = self.is_certain(word) and (word.path or "")[0] not in "-+" and len(word.source) <= MAX_PATH
        self.is_lost |= command.may_repeat or not is_known or len(self.folders) > _MAX_FOLDERS
        if len(self.folders) <= _MAX_FOLDERS:
            with suppress(TooMany):
                found = (path for each in (word, *self.guesses(word)) for path in self.paths(each))
                reached = list(islice(found if is_known else filter(os.path.isdir, found), _MAX_SPELLINGS))
                logical = [Path(os.path.normpath(folder)) for folder in reached]
                self.folders = list(dict.fromkeys([*self.folders, *logical, *map(resolved, reached)]))


def changed_by(words: Words) -> Words:
    """The arguments that the commonest file commands change."""
    name = program_name(words[0]) if words else ""
    operands = tuple(word for word in words[1:] if not word.source.startswith("-"))
    if name == "sed" and any(re.match(r"-\w*i|--in-place", word.source) for word in words[1:]):
        return operands
    return operands if name in _CHANGES_ALL_OPERANDS else operands[-1:] if name == "cp" else ()


def _matches(folder: Path, pattern: str) -> list[Path]:
    """A level at a time, so that a pattern which reaches a whole disk is given up early."""
    first, *parts = Path(os.path.expanduser(pattern)).parts or ("",)  # noqa: PTH111
    paths = [Path(first)] if first.startswith("/") else [folder]
    for part in parts if first.startswith("/") else [first, *parts]:
        wide = _CLASS_OF_BASH.sub("?", part)
        found = (path / name for path in paths for name in glob.iglob(wide, root_dir=path))  # noqa: PTH207
        if len(paths := list(islice(found, MAX_PATHS))) == MAX_PATHS:
            raise TooMany
    return paths
