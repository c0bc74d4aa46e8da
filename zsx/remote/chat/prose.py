"""Text on its way out: masked, parted into prose and code, and split over cards."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

from markdown_it import MarkdownIt

from zsx.core.masking import Masker
from zsx.core.text import one_line, terminal_safe
from zsx.remote.chat.service import Block, Card

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_LONGEST_BLOCK = 50_000  # bounds the search for where to cut one


def masked(text: str) -> str:
    return Masker().text(terminal_safe(text))


def masked_line(text: str, limit: int) -> str:
    return one_line(masked(text), limit)


def blocks_of(markdown: str) -> list[Block]:
    """Code stands apart, so that a cut leaves no fence open and it needs no escaping. A table starts a block."""
    lines, done, blocks = markdown.split("\n"), 0, []
    for token in _MARKDOWN.parse(markdown):
        if token.type == "fence" and token.map:
            blocks.append(Block("markdown", "\n".join(lines[done : token.map[0]]).strip("\n")))
            blocks.append(Block("code", token.content.rstrip("\n"), token.info.strip()[:20]))
            done = token.map[1]
        elif token.type == "table_open" and token.map and not token.level:
            blocks.append(Block("markdown", "\n".join(lines[done : token.map[0]]).strip("\n")))
            done = token.map[0]
    blocks.append(Block("markdown", "\n".join(lines[done:]).strip("\n")))
    return [block for block in blocks if block.text.strip()]


def spread(blocks: Iterable[Block], fits: Callable[[Card], bool]) -> Iterator[Card]:
    """Over as many cards as it takes."""
    card = Card(())
    for block in blocks:
        while not fits(_with(card, block, _LONGEST_BLOCK)) or len(block.text) > _LONGEST_BLOCK:
            if not card.blocks:
                cut = _longest_start(card, block, fits)
                card, block = _with(card, block, cut), block._replace(text=block.text[cut:])
            yield card
            card = Card(())
        card = _with(card, block, _LONGEST_BLOCK)
    yield card


def _with(card: Card, block: Block, length: int) -> Card:
    return card._replace(blocks=(*card.blocks, block._replace(text=block.text[:length])))


def _longest_start(card: Card, block: Block, fits: Callable[[Card], bool]) -> int:
    lengths = range(1, min(len(block.text), _LONGEST_BLOCK) + 1)
    most = max(1, bisect_left(lengths, True, key=lambda length: not fits(_with(card, block, length))))
    return block.text.rfind("\n", most // 2, most) + 1 or most
