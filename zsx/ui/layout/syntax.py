"""Syntax colours, one line at a time."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from rich.segment import Segment
from rich.style import Style

from zsx.core.text import terminal_safe
from zsx.ui.layout.lines import TAB, Line, wrap
from zsx.ui.palette import Palette

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Past these a lexer costs more than its colours are worth.
_LONGEST_LINE = 600
_MOST_LINES = 4000
_BLOCK_COMMENTS = (("/*", "*/"), ("<!--", "-->"))
_SHORT_STRING = re.compile(r"""(?<!["'])(?:"[^"'\\]+"|'[^"'\\]+')(?!["'])""")
_MAY_RUN_ON = re.compile(r"""["'`\\]|/[*+]|<[!<#]|\[=*\[|\{-|\(\*|#[|=\[]|%[qQw]?\{|^=""")
_ROLES = {
    "Comment": "comment",
    "Comment.Preproc": "keyword",
    "Comment.PreprocFile": "string",
    "Generic.Deleted": "removed",
    "Generic.Heading": "function",
    "Generic.Inserted": "added",
    "Generic.Prompt": "comment",
    "Generic.Subheading": "function",
    "Keyword": "keyword",
    "Keyword.Constant": "number",
    "Keyword.Type": "type",
    "Literal.Number": "number",
    "Literal.String": "string",
    "Name.Attribute": "type",
    "Name.Builtin": "type",
    "Name.Class": "type",
    "Name.Constant": "number",
    "Name.Decorator": "function",
    "Name.Exception": "type",
    "Name.Function": "function",
    "Name.Tag": "function",
    "Operator": "operator",
    "Operator.Word": "keyword",
}


class LexerState(NamedTuple):
    """Pygments cannot be paused, so the state is the text that opened the current string or comment.

    Lexing that text again before the next line puts any lexer back where it was, at a bounded cost.
    """

    language: str
    opener: str = ""
    lines: int = 0


def language_of(path: str) -> str:
    name = PurePosixPath(path)
    return name.name if name.name.lower() in _aliases() else name.suffix[1:]


def code_rows(code: str, state: LexerState, width: int, palette: Palette) -> tuple[list[Line], LexerState]:
    """The rows for one terminal-safe line of code, and the state for the next."""
    code = code.expandtabs(TAB)
    lexer = _lexer(state.language) if state.language else None
    spans, opener = [Segment(code, palette.text)], state.opener
    if lexer and code and len(code) <= _LONGEST_LINE and state.lines < _MOST_LINES:
        roles, opener = _lex(lexer, opener, code)
        spans = [Segment(text, _style(role, palette)) for text, role in roles]
    hang = min(len(code) - len(code.lstrip(" ")) + 2, width // 3)
    return wrap(spans, width, hang), LexerState(state.language, opener, state.lines + 1)


def state_after(language: str, lines: Sequence[str]) -> LexerState:
    """For lines that are not shown. Only those that look as if they open a string or comment are lexed."""
    lexer, opener = _lexer(language) if language and len(lines) < _MOST_LINES else None, ""
    for line in lines:
        if lexer and (opener or _MAY_RUN_ON.search(_SHORT_STRING.sub("", line))):
            code = terminal_safe(line).expandtabs(TAB)
            opener = _lex(lexer, opener, code)[1] if 0 < len(code) <= _LONGEST_LINE else opener
    return LexerState(language, opener, len(lines))


def _lex(lexer: "Lexer", opener: str, code: str) -> tuple[list[tuple[str, str]], str]:
    known = f"{opener}{code}\n"
    # What follows the line shows whether a string or comment runs on. Many lexers see only closed comments.
    probe = next((end for begin, end in _BLOCK_COMMENTS if known.rfind(begin) > known.rfind(end)), "x")
    roles: list[tuple[str, str]] = []
    at, runs_on = -len(opener), False
    for kind, value in lexer.get_tokens(known + probe):
        role = _role(kind)
        if kind == ("Name",) and code.startswith("(", at + len(value)):
            role = "function"
        if text := value[max(0, -at) : max(0, len(code) - at)]:
            if roles and (roles[-1][1] == role or text.isspace()):
                roles[-1] = (roles[-1][0] + text, roles[-1][1])
            else:
                roles.append((text, role))
        at += len(value)
        if at > len(code) + 1:
            runs_on = role in ("string", "comment")
            break
    if "".join(text for text, _ in roles) != code:  # a few lexers rewrite their input
        return [(code, "")], ""
    if runs_on and opener and len(roles) == 1:
        return roles, opener
    return roles, known if runs_on and len(known) <= _LONGEST_LINE else ""


def _style(role: str, palette: Palette) -> Style:
    if role in ("added", "removed"):
        return palette.success if role == "added" else palette.error
    return palette.syntax.get(role, palette.text)


@cache
def _role(kind: tuple[str, ...]) -> str:
    names = (".".join(kind[:depth]) for depth in range(len(kind), 0, -1))
    return next((_ROLES[name] for name in names if name in _ROLES), "")


@cache
def _aliases() -> dict[str, str]:
    """Names, file names and extensions. Pygments' own look-up scans installed packages for an unknown one."""
    from pygments.lexers import get_all_lexers

    lexers = [(names, patterns) for _, names, patterns, _ in get_all_lexers(plugins=False) if names]
    files = {file.removeprefix("*.").lower(): names[0] for names, files in lexers[::-1] for file in files}
    return files | {name: name for names, _ in lexers for name in names}


@lru_cache(64)
def _lexer(language: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name

    name = _aliases().get(language.lower())
    return get_lexer_by_name(name, stripnl=False, startinline=True) if name else None
