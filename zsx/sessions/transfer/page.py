"""A story as one HTML page, which runs nothing and loads nothing."""

from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

from zsx.core.text import one_line, terminal_safe
from zsx.core.values import Text
from zsx.sessions.transfer.entries import USAGE_COLUMNS, Aside, Block, Speaker, entries, facts, usage_rows
from zsx.sessions.transfer.story import Story, Strand

_LONGEST_PARSED = 200_000
# Past these a lexer costs more than its colours are worth.
_LONGEST_COLOURED, _LONGEST_LINE, _COLOURED_IN_ALL = 30_000, 600, 1_000_000
_DIFF_LINES = {"+": "add", "-": "del", "@": "hunk"}
_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
"""


def written(story: Story) -> Iterator[str]:
    page, title = _Page(story), _line(story.main.title) or "Session"
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    yield f"{_HEAD}<title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<header>\n<h1>{title}</h1>\n"
    terms = "".join(f"<div><dt>{name}</dt><dd>{escape(value)}</dd></div>" for name, value in facts(story))
    yield f"<dl>{terms}</dl>\n"
    if rows := usage_rows(story):
        body = "".join(_row("td", row) for row in rows)
        yield f'<table class="usage">{_row("th", USAGE_COLUMNS)}{body}</table>\n'
    yield "</header>\n<main>\n"
    yield from page.strand(story.main, "User")
    yield '<h2 class="part">Subagents</h2>\n' if story.subagents else ""
    for strand in story.subagents:
        yield (
            f'<details class="subagent"><summary><b>{_line(strand.title)}</b>'
            f"<span>{_line(strand.role)} · {strand.status}</span></summary>\n"
            f'<div id="{page.anchors[strand.id]}">\n'  # a link to what is inside unfolds it
        )
        yield from page.strand(strand, "Task")
        yield "</div></details>\n"
    yield "</main>\n<footer>Exported by zsx</footer>\n</body>\n</html>\n"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


class _Page:
    def __init__(self, story: Story) -> None:
        self.anchors = {strand.id: f"subagent-{number}" for number, strand in enumerate(story.subagents, 1)}
        self._colours_left = _COLOURED_IN_ALL
        self._formatter: HtmlFormatter[str] = HtmlFormatter(nowrap=True)
        options = {"html": False, "breaks": True}
        self._markdown = _Markdown("commonmark", options).enable(["table", "strikethrough"]).disable("image")

        def fence(_: Any, tokens: Sequence[Token], at: int, *rest: Any) -> str:
            return self._block(Block(tokens[at].content, tokens[at].info.strip().partition(" ")[0]))

        self._markdown.add_render_rule("fence", fence)

    def strand(self, strand: Strand, asker: str) -> Iterator[str]:
        closing = ""
        for entry in entries(strand, asker):
            match entry:
                case Speaker(name, time, is_user):
                    kind = "user" if is_user else "assistant"
                    yield f'{closing}<section class="{kind}"><h2>{name}<time>{time}</time></h2>\n'
                    closing = "</section>\n"
                case Text(text) if len(text) > _LONGEST_PARSED:
                    yield self._block(Block(text))
                case Text(text):
                    yield f'<div class="prose">{self._markdown.render(terminal_safe(text))}</div>\n'
                case Aside():
                    yield self._aside(entry)
        yield closing

    def _aside(self, aside: Aside) -> str:
        line = f"<b>{escape(aside.label)}</b><span>{escape(aside.subject)}</span>"
        for text, _ in (block for block in aside.blocks if block.language == "diff"):
            kinds = [_diff_kind(each) for each in text.split("\n")]
            line += f"<ins>+{kinds.count('add')}</ins><del>−{kinds.count('del')}</del>"
        if anchor := self.anchors.get(aside.subagent or ""):
            line += f'<a href="#{anchor}">subagent</a>'
        if not aside.blocks:
            return f'<div class="aside {aside.kind}"><div class="line">{line}</div></div>\n'
        body = "".join(map(self._block, aside.blocks))
        return f'<details class="aside {aside.kind}"><summary>{line}</summary>{body}</details>\n'

    def _block(self, block: Block) -> str:
        text = terminal_safe(block.text).strip("\n")
        if block.language == "diff":
            lines = (f'<span class="{_diff_kind(line)}">{escape(line)}\n</span>' for line in text.split("\n"))
            return f'<pre class="diff">{"".join(lines)}</pre>\n'
        name = _lexer_names().get(block.language.lower()) if block.language else None
        is_short = len(text) <= min(_LONGEST_COLOURED, self._colours_left)
        if name and is_short and max(map(len, text.split("\n"))) <= _LONGEST_LINE:
            self._colours_left -= len(text)
            return f"<pre>{highlight(text, _lexer(name), self._formatter)}</pre>\n"
        return f"<pre>{escape(text)}</pre>\n"


def _diff_kind(line: str) -> str:
    return "hunk" if line.startswith(("+++ ", "--- ")) else _DIFF_LINES.get(line[:1], "same")


def _line(text: str) -> str:
    return escape(one_line(text))


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


@cache
def _lexer_names() -> dict[str, str]:
    """By name or extension. Pygments' own look-up scans installed packages for an unknown one."""
    lexers = [(names, patterns) for _, names, patterns, _ in get_all_lexers(plugins=False) if names]
    extensions = {each.removeprefix("*."): names[0] for names, patterns in lexers[::-1] for each in patterns}
    return extensions | {name: name for names, _ in lexers for name in names}


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name, startinline=True)
