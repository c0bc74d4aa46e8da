"""The words of a shell command, and how much of each is known before it runs."""

import re
import shlex
from typing import NamedTuple

_PIECE = re.compile(
    r"""'(?P<single>[^']*)'
      | "(?P<double>(?:[^"\\$`]|\\.|\$(?=["\s]))*)"
      | \\(?P<escaped>.)
      | (?P<bare>[^'"\\$`()<>]+|\$\Z)""",
    re.DOTALL | re.VERBOSE,
)
_ESCAPE_IN_DOUBLE = re.compile(r'\\(?:\n|([$`"\\]))')
_BRACES = re.compile(r"\{[^{]*(?:,|\.\.)")
_HOME = re.compile(r'("?)\$(?:HOME|\{HOME\})("?)(?=/)')
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)


class Word(NamedTuple):
    source: str
    value: str | None  # without its quotes; None when only running the command would tell
    is_glob: bool = False

    @property
    def literal(self) -> str | None:
        return None if self.is_glob else self.value

    @property
    def canonical(self) -> str:
        """One spelling for all the ways to quote it."""
        if self.literal is None or self.source.startswith("~") or self.source in ("[", "]", "{}"):
            return self.source
        return shlex.quote(self.literal)

    @property
    def path(self) -> str | None:
        """The file or glob that it names, with `~` only where the shell takes that for the home folder."""
        if home := _HOME.match(self.source):
            rest = read_word(home[1] + home[2] + self.source[home.end() :]).value
            return None if rest is None else f"~{rest}"
        if self.value and self.value.startswith("~") and not self.source.startswith("~"):
            return f"./{self.value}"
        return self.value

    @property
    def is_assignment(self) -> bool:
        return bool(_ASSIGNMENT.match(self.source))


UNKNOWN_WORD = Word("$@", None)


def read_word(source: str) -> Word:
    value, unquoted, at = [], [], 0
    while at < len(source):
        piece = _PIECE.match(source, at)
        if piece is None:
            return Word(source, None)
        at = piece.end()
        unquoted.append(piece["bare"] or "_")
        if piece["double"] is not None:
            value.append(_ESCAPE_IN_DOUBLE.sub(r"\1", piece["double"]))
        elif piece["escaped"] != "\n":
            value.append(piece["single"] or piece["escaped"] or piece["bare"] or "")
    bare = "".join(unquoted)
    if ("}" in bare and _BRACES.search(bare)) or re.match(r"~[-+\d]", bare):
        return Word(source, None)
    return Word(source, "".join(value), "*" in bare or "?" in bare or -1 < bare.find("[") < bare.rfind("]"))
