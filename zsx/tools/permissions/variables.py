"""What a line puts into its variables, and whether bash could take any of that for code.

Arithmetic evaluates the text in each variable that it names, and runs the substitutions in a subscript there.
So `x=$(<file); ((x))` can run anything, though it names no command.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from zsx.tools.permissions.words import UNKNOWN_WORD, Word, read_word

_LONGEST = 300  # characters of an expression
_NUMBER = re.compile(r'("?)(?:-?\d*|\{\d+(?:\.\.\d+){1,2}\}|\$\(\([^()]*\)\)|\$[?#$!]|\$\{#[\w\[\]@]+\})\1')
_COUNT = re.compile(r"\$\{#\w+(?:\[[@*]\])?\}|\$[?#$!]")
# One that touches a name or another expansion would spell a new name.
_ALONE = re.compile(r"(?<![\w})])\$(?:([A-Za-z_]\w*+)|\{([A-Za-z_]\w*)(?::?-\d+)?\}|(?=\(\())(?![\w$])")
_PLAIN_ARITHMETIC = re.compile(r"(?!.*\)\w)[\w\s+\-*/%<>=!&|^~?:,;()\[\]#@]*", re.DOTALL)
_NAME = re.compile(r"(?<![\w#])[A-Za-z_]\w*")
_IN_EXPANSIONS = re.compile(
    r"\\.|\$(?=(?P<arithmetic>\(\(|\[))"
    r"|\$\{(?P<indirect>!(?!\}|\w+\[[@*]\]\}))?[#!]?(?P<name>\w+|[@*])"
    r"(?:(?=(?P<subscript>\[))|(?P<assigns>:?=)|(?P<offset>:(?![-+?])))?"
)
_ASSIGNED = re.compile(r"(?P<name>[A-Za-z_]\w*)(?P<subscript>\[.*?\])?\+?=(?P<value>.*)", re.DOTALL)
_INDEXED_ITEM = re.compile(r"(?<=[(\s])\[")
_COUNTERS = frozenset({"RANDOM", "SECONDS", "LINENO"})
# Bash evaluates or runs what these are given.
_RUN_BY_BASH = re.compile(r"PS4|BASH_\w+|PROMPT_COMMAND|S?RANDOM|SECONDS|OPTIND|HISTCMD|BASHPID")
_DECLARING = frozenset({"declare", "typeset", "local", "export", "readonly"})
_TAKING_NAMES = frozenset({"read", "unset", "getopts", "mapfile", "readarray"})


class Variables:
    def __init__(self) -> None:
        self.values: dict[str, list[Word]] = defaultdict(list)
        self._evaluated: set[str] = set()
        self._is_opaque = False

    @property
    def may_run_code(self) -> bool:
        return self._is_opaque or not all(map(self._holds_number, self._evaluated))

    def assign(self, source: str) -> None:
        """`name=value`, as it is written."""
        if not (match := _ASSIGNED.fullmatch(source)):
            self._is_opaque = True
            return
        name, value = match["name"], match["value"]
        self.values[name].append(read_word(value))
        self._is_opaque |= bool(_RUN_BY_BASH.fullmatch(name) and not value.isdigit())
        self.evaluate(match["subscript"] or "")
        for item in _INDEXED_ITEM.finditer(value) if value.startswith("(") else ():
            self._evaluate_brackets(value, item.start())

    def evaluate(self, expression: str) -> None:
        if len(expression) > _LONGEST:
            self._is_opaque = True
            return
        plain = _ALONE.sub(r"\1\2", _COUNT.sub("$((0))", expression.replace('"', "")))
        self._is_opaque |= not _PLAIN_ARITHMETIC.fullmatch(plain)
        self._evaluated.update(_NAME.findall(plain))

    def expand(self, text: str) -> None:
        """Text whose expansions bash carries out, such as a here-document."""
        for match in _IN_EXPANSIONS.finditer(text):
            if self._is_opaque:
                return
            after, assigns, offset = match.end(), match["assigns"], match["offset"]
            if match["arithmetic"] or match["subscript"]:
                after = self._evaluate_brackets(text, after)
            if match["subscript"]:
                assigns = text.startswith((":=", "="), after)
                offset = re.match(r":[^-+?=]", text[after : after + 2])
            if offset:
                self.evaluate(text[after : after + _LONGEST + 1].partition("}")[0])
            if assigns:
                self.values[match["name"]].append(UNKNOWN_WORD)
            self._is_opaque |= bool(match["indirect"] or (assigns and not match["name"].islower()))

    def run(self, name: str, arguments: Sequence[Word]) -> None:
        """A command, which may be a builtin that sets or evaluates variables."""
        if name == "let":
            for word in arguments:
                self.evaluate(word.value or word.source)
        elif name in _DECLARING or name in _TAKING_NAMES:
            special = r"-\w*[inaA]" if name in _DECLARING else r"-\w*C"
            for word in arguments:
                self._is_opaque |= bool(re.match(special, word.value or ""))
                if word.is_assignment:
                    self.assign(word.source)
                else:
                    self._set_by_name(word)
        elif name in ("printf", "test", "["):
            for option, word in zip(arguments, [*arguments[1:], UNKNOWN_WORD], strict=False):
                if option.value == "-v":
                    self._set_by_name(word)
            self._is_opaque |= name == "printf" and any(
                re.match(r"-v.", w.value or "") for w in arguments[:1]
            )

    def _set_by_name(self, word: Word) -> None:
        self._is_opaque |= word.literal is None or bool(re.search(r"\w\[|=\(", word.literal))
        for name in _NAME.findall(word.literal or ""):
            self._is_opaque |= bool(_RUN_BY_BASH.fullmatch(name))
            self.values[name].append(UNKNOWN_WORD)

    def _evaluate_brackets(self, text: str, start: int) -> int:
        """Gives the place after the bracket that closes the one at `start`."""
        depth = 0
        for at, character in enumerate(text[start : start + _LONGEST], start + 1):
            depth += (character in "([") - (character in ")]")
            if not depth:
                self.evaluate(text[start:at])
                return at
        self._is_opaque = True
        return start

    def _holds_number(self, name: str) -> bool:
        """A lower-case one that the line does not set is empty. Bash itself puts text into others."""
        if name in self.values:
            return name != "_" and all(_NUMBER.fullmatch(word.source) for word in self.values[name])
        return name.islower() or name in _COUNTERS
