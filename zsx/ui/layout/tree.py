"""Markdown's block structure, as markdown-it finds it."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

CONTAINERS = ("blockquote", "bullet_list", "ordered_list", "list_item")
_DEEPEST = 24


class Block(NamedTuple):
    kind: str
    start: int
    end: int
    token: "Token"
    children: list["Block"]

    @property
    def content(self) -> str:
        return self.children[0].token.content if self.children else self.token.content


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # A link definition would change blocks that are already closed, so it stays visible text.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 2 * _DEEPEST})
    parser.enable("table").disable("reference")
    # At its own limit of nesting the parser drops the text; this keeps it, as a paragraph.
    paragraph = parser.block.ruler.getRules("")[-1]
    parser.block.ruler.before(
        "table", "too_deep", lambda state, *place: state.level >= _DEEPEST and paragraph(state, *place)
    )
    return parser


def parse_blocks(lines: Sequence[str]) -> list[Block]:
    parser = _parser()
    tokens: list[Token] = []
    parser.block.parse("\n".join(lines) + "\n", parser, {}, tokens)
    levels: list[list[Block]] = [[]]
    for token in tokens:
        if token.nesting < 0:
            levels.pop()
            continue
        start, end = token.map or (0, 0)
        block = Block(token.type.removesuffix("_open"), start, end, token, [])
        levels[-1].append(block)
        if token.nesting:
            levels.append(block.children)
    return levels[0]


def last_code(blocks: list[Block]) -> str | None:
    for block in reversed(blocks):
        if block.kind in ("fence", "code_block"):
            return block.content.removesuffix("\n")
        if (code := last_code(block.children)) is not None:
            return code
    return None


def is_blank(line: str) -> bool:
    return not line.strip(" \t>")
