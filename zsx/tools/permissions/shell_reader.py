"""Reading a shell line into all that it would run, read and write.

tree-sitter-bash is made for editors, and where it differs from bash it does so in silence. So it is given a
copy with the characters that it misreads masked, words are decoded from the original, and a tree that does not
account for the text is marked unreadable.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import dropwhile, islice, pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from zsx.tools.permissions.variables import Variables
from zsx.tools.permissions.words import Word, read_word
from zsx.tools.permissions.wrappers import Unreadable, Words, maybe_run, program_name, wrapped

_MAX_DEPTH = 12
_MAX_CLOSING_TRIES = 20
_MAX_STEPS = 10_000  # nodes visited and chunks parsed, for a line and the scripts in it
_CHUNK_BYTES = 256
# After a syntax error, the parser's memory grows with the square of a pipeline's length.
_MAX_PIPES = 1000
_MISREAD = re.compile(
    rb"(?P<delimiter>(?<!<)<<-?[ \t]*\\\w)|\\[^'\n]|[\r\v\f\x80-\xff]|(?<![^\s;&|(!`])\[(?=\s)"
)
# A word that goes on in the next line, $$ before what could open an expansion, or a descriptor's variable.
_SPLIT_WRONGLY = re.compile(rb"[^ \t](?:\\\n)+[^ \t]|\$\$[{(\[']|(?<![^\s;&|(])\{\w+(?:\}[<>]|\[)")
# Two brackets are arithmetic only if they also close together.
_SUBSTITUTION = re.compile(rb"`[^`]*`|`|\$\((?!\((?:[^()'\"]|\([^()'\"]*\)){0,200}\)\))")
_ESCAPE_IN_BACKTICKS = re.compile(rb"\\([$`\\])")
# Bash runs what it finds in an array subscript or a prompt string, even if that was quoted.
_EVALUATED_LATER = re.compile(rb"\w\[[^\]\[]{0,200}(?:\$\(|`)|@P\}")
# A prompt string, a process substitution, or a brace that only the grammar pairs.
_ODD_EXPANSION = re.compile(rb"@P\}|[<>]\(|(?<!\$)\{")
_RESERVED = re.compile(r"[{}!]|\[\[|if|then|elif|else|fi|for|while|until|do|done|case|esac|function|select")
_SIMPLE = frozenset({"command", "declaration_command", "unset_command"})
_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
_ARITHMETIC = frozenset({"arithmetic_expansion", "subscript", "c_style_for_statement"})
_SEQUENCES = frozenset({"list", "pipeline", "negated_command"})
_REPEATING = frozenset({"for_statement", "c_style_for_statement", "while_statement", "function_definition"})
_EVALUATING_TESTS = frozenset({b"-eq", b"-ne", b"-lt", b"-le", b"-gt", b"-ge", b"-v"})


class Command(NamedTuple):
    words: Words  # with the assignments before the program's name
    wrapper: "Command | None" = None
    may_repeat: bool = False  # or run out of order: it is in a loop, a function or a trap
    is_guess: bool = False  # these words may be only the wrapper's arguments

    @property
    def invocation(self) -> Words:
        return tuple(dropwhile(lambda word: word.is_assignment, self.words))


@dataclass
class ShellLine:
    commands: list[Command] = field(default_factory=list)
    reads: list[Word] = field(default_factory=list)
    writes: list[Word] = field(default_factory=list)
    variables: Variables = field(default_factory=Variables)
    hides_command: bool = False  # a command is chosen only while the line runs
    has_inline_input: bool = False  # a here-document or here-string
    unreadable: bool = False
    steps: int = 0
    open_loops: int = 0


def read_line(text: str) -> ShellLine:
    line = ShellLine()
    try:
        _Reader(line, text.encode(errors="replace"), None, 0).read()
    except (RecursionError, Unreadable):
        line.unreadable = True
    return line


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


class _Reader:
    def __init__(self, line: ShellLine, source: bytes, wrapper: Command | None, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise Unreadable
        self._line = line
        self._source = source
        self._masked = _MISREAD.sub(lambda match: match["delimiter"] or b"%" * len(match[0]), source)
        self._wrapper = wrapper
        self._depth = depth
        self._outside_documents = bytearray(self._masked)

    def read(self) -> None:
        root = self._parse(self._masked)
        self._doubt(root.has_error)
        self._visit(root)
        self._doubt(_SPLIT_WRONGLY.search(self._outside_documents))

    def _parse(self, text: bytes) -> Node:
        """In chunks: the parser holds the GIL between them, and can go back over a broken line many times."""

        def chunk(offset: int, _: object) -> bytes:
            self._line.steps += 1
            return text[offset : offset + _CHUNK_BYTES] if self._line.steps < _MAX_STEPS else b""

        if text.count(b"|") > _MAX_PIPES:
            raise Unreadable
        root = Parser(_language()).parse(chunk).root_node
        self._step()
        return root

    def _step(self) -> None:
        self._line.steps += 1
        if self._line.steps > _MAX_STEPS:
            raise Unreadable

    def _doubt(self, reason: object) -> None:
        self._line.unreadable |= bool(reason)

    def _text(self, node: Node) -> bytes:
        return self._masked[node.start_byte : node.end_byte]

    def _written(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

    def _visit(self, node: Node, trailing: Sequence[Node] = ()) -> None:
        """`trailing` are arguments written after a redirection, which the grammar hangs on that."""
        self._step()
        if node.child_count > _MAX_STEPS:
            raise Unreadable
        kind, children = node.type, node.children
        if kind == "redirected_statement" and (body := node.child_by_field_name("body")):
            after = [child for child in children if child != body]
            self._visit(body, [*after, *trailing])
            children = after
        elif kind in _SEQUENCES:
            for child in children[:-1]:
                self._visit(child)
            self._visit(children[-1], trailing)
            return
        elif kind in _SIMPLE:
            self._simple_command([*children, *trailing])
        else:
            self._doubt(any(self._arguments_of(redirect) for redirect in trailing))
            if not self._inspect(node):
                return
        self._line.open_loops += kind in _REPEATING
        for child in children:
            self._visit(child)
        self._line.open_loops -= kind in _REPEATING

    def _inspect(self, node: Node) -> bool:
        """Take what a node itself does. False when that has covered its children too."""
        kind = node.type
        if kind in _ARITHMETIC or (kind == "compound_statement" and node.children[0].type == "(("):
            self._arithmetic(node)
        elif kind == "test_operator" and self._text(node) in _EVALUATING_TESTS:
            for operand in filter(None, (node.prev_named_sibling, node.next_named_sibling)):
                self._line.variables.evaluate(self._written(operand.start_byte, operand.end_byte))
        self._line.has_inline_input |= kind in ("heredoc_redirect", "herestring_redirect")
        if kind == "file_redirect":
            self._redirect(node)
        elif kind == "heredoc_redirect":
            self._here_document(node)
        elif kind == "redirected_statement":
            self._doubt(any(self._arguments_of(child) for child in node.children))
        elif kind == "variable_assignment" and not (
            node.parent and node.parent.type in _SIMPLE | _ARITHMETIC
        ):
            self._assignment(self._words([node])[0])
        elif kind == "for_statement":
            values = [word.source for word in self._words(node.children_by_field_name("value"))]
            for variable in self._words(node.children_by_field_name("variable")):
                for value in values or ["$@"]:
                    self._assignment(Word(f"{variable.source}={value}", None))
        elif kind == "test_command":
            # In anything but a true [[ ]], a redirection would pass for a comparison.
            self._doubt(not re.fullmatch(rb"\[\[\s.*\s\]\]", self._text(node), re.DOTALL))
        elif kind == "simple_expansion":
            self._doubt(not re.fullmatch(rb"[ \t]*\$(?:\w+|[-*@#?$!])", self._text(node)))
        elif kind == "comment":
            self._doubt(self._masked[node.start_byte - 1 : node.start_byte] not in b" \t\n;&|(")
        elif kind == "expansion" or (kind == "command_substitution" and self._text(node).endswith(b"`")):
            self._doubt(kind == "expansion" and _ODD_EXPANSION.search(self._text(node)))
            self._substitutions(node.start_byte, node.end_byte)
            return False
        elif kind in ("raw_string", "ansi_c_string"):
            self._doubt(_EVALUATED_LATER.search(self._text(node)))
        elif node.is_named and not node.children and not kind.startswith("heredoc"):
            self._substitutions(node.start_byte, node.end_byte)
        return kind != "heredoc_body"

    def _arithmetic(self, node: Node) -> None:
        brackets = [child for child in node.children if child.type in ("$((", "((", "))", "$[", "[", "]")]
        self._doubt(len(brackets) < 2)
        if brackets:
            self._line.variables.evaluate(self._written(brackets[0].end_byte, brackets[-1].start_byte))

    def _words(self, nodes: Sequence[Node]) -> list[Word]:
        """Nodes with nothing between them are one word."""
        spans: list[list[int]] = []
        for node in nodes:
            if spans and not self._masked[spans[-1][1] : node.start_byte].replace(b"\\\n", b""):
                spans[-1][1] = node.end_byte
            else:
                spans.append([node.start_byte, node.end_byte])
        return [read_word(self._written(a, b)) for a, b in spans if a < b]

    def _arguments_of(self, redirect: Node) -> list[Node]:
        if redirect.type == "heredoc_redirect":
            nested = redirect.children_by_field_name("redirect")
            own = redirect.children_by_field_name("argument")
            return [*own, *(argument for inner in nested for argument in self._arguments_of(inner))]
        return redirect.children_by_field_name("destination")[len(self._destination(redirect)) :]

    def _destination(self, redirect: Node) -> list[Node]:
        if any(child.type in (">&-", "<&-") for child in redirect.children):
            return []
        nodes = redirect.children_by_field_name("destination")
        gaps = (at for at in range(1, len(nodes)) if nodes[at].start_byte != nodes[at - 1].end_byte)
        return nodes[: next(gaps, len(nodes))]

    def _simple_command(self, parts: Sequence[Node]) -> None:
        nodes: list[Node] = []
        for part in parts:
            if part.type in _REDIRECTS:
                if nodes and nodes[-1].end_byte == part.start_byte and self._text(nodes[-1]).isdigit():
                    nodes.pop()  # the descriptor in 0<file
                nodes += self._arguments_of(part)
            elif part.type not in ("subshell", "comment"):
                # After == or =~, the grammar takes even operators for a pattern.
                self._doubt(part.type == "regex" and re.search(rb"[\s<>|&;()'\"]", self._text(part)))
                nodes.append(part)
        # A line break ends a command, even where the grammar reads on.
        pieces = sorted({*parts, *nodes}, key=lambda node: node.start_byte)
        for before, after in pairwise(pieces):
            gap = self._masked[before.end_byte : after.start_byte + 1]
            self._doubt(b"\n" in gap.replace(b"\\\n", b""))
        if words := self._words(nodes):
            self._command(Command(tuple(words), self._wrapper), self._depth)

    def _command(self, command: Command, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise Unreadable
        outer = command.wrapper
        is_deferred = bool(outer and (outer.may_repeat or outer.invocation[0].literal == "trap"))
        command = command._replace(may_repeat=is_deferred or self._line.open_loops > 0)
        self._line.commands.append(command)
        words = command.invocation
        for word in command.words[: len(command.words) - len(words)]:
            self._line.variables.assign(word.source)
        if not words:
            return
        self._line.variables.run(program_name(words[0]), words[1:])
        self._doubt(_RESERVED.fullmatch(words[0].source))
        try:
            if not program_name(words[0]):
                raise Unreadable
            inner = wrapped(words)
        except Unreadable:
            self._line.hides_command = True
            return
        for item in inner:
            if isinstance(item, str):
                _Reader(self._line, item.encode(), command, depth + 1).read()
            else:
                self._command(Command(item, command), depth + 1)
        for guess in maybe_run(words):
            self._step()
            self._command(Command(guess, command, is_guess=True), depth + 1)

    def _assignment(self, word: Word) -> None:
        """Setting a variable such as PATH changes what later commands do. A lower-case one is the line's own."""
        self._line.variables.assign(word.source)
        if not word.source.partition("=")[0].islower():
            self._line.commands.append(Command((word,), self._wrapper))

    def _redirect(self, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        destination = self._destination(node)
        if not destination or (len(destination) == 1 and destination[0].type == "process_substitution"):
            return
        self._doubt(b"\n" in self._masked[node.start_byte : node.end_byte].replace(b"\\\n", b""))
        for word in self._words(destination):
            if not (operator in (">&", "<&") and re.fullmatch(r"\d+-?|-", word.literal or "")):
                (self._line.writes if ">" in operator else self._line.reads).append(word)

    def _here_document(self, node: Node) -> None:
        parts = {child.type: child for child in node.children}
        if not {"heredoc_start", "heredoc_body", "heredoc_end"} <= parts.keys():
            self._doubt(True)
            return
        (delimiter,) = self._words([parts["heredoc_start"]]) or [Word("", None)]
        start = self._source.rfind(b"\n", 0, parts["heredoc_body"].start_byte) + 1
        end = parts["heredoc_end"].end_byte
        indent = rb"\t*" if "<<-" in parts else b""
        closing = re.compile(b"^" + indent + re.escape((delimiter.value or "").encode()) + b"$", re.MULTILINE)
        found = closing.search(self._source, start)
        self._doubt(delimiter.value is None or found is None or found.end() != end)
        if delimiter.source == delimiter.value:
            self._doubt(b"\\\n" in self._masked[start:end])
            self._substitutions(start, end)
        self._outside_documents[start:end] = b" " * (end - start)

    def _substitutions(self, start: int, end: int) -> None:
        """Find them in text where the grammar misses some: here-documents, `${…}` and backticks."""
        self._line.variables.expand(self._written(start, end))
        while match := _SUBSTITUTION.search(self._masked, start, end):
            if match[0] == b"`":
                raise Unreadable
            if match[0] == b"$(":
                start = self._closing(match.start(), end)
                script = self._source[match.end() : start - 1]
            else:
                start = match.end()
                script = _ESCAPE_IN_BACKTICKS.sub(rb"\1", self._source[match.start() + 1 : start - 1])
            _Reader(self._line, script, self._wrapper, self._depth + 1).read()

    def _closing(self, start: int, end: int) -> int:
        """Where the `$(` at `start` ends: at the first bracket that makes it parse."""
        for bracket in islice(re.compile(rb"\)").finditer(self._masked, start, end), _MAX_CLOSING_TRIES):
            if not self._parse(self._masked[start : bracket.end()]).has_error:
                return bracket.end()
        raise Unreadable
