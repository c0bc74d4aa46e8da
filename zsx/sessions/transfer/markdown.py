"""A story as Markdown. No text in it can break out of its place, or become HTML or an image."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from zsx.core.text import one_line, terminal_safe
from zsx.core.values import Text
from zsx.sessions.transfer.entries import USAGE_COLUMNS, Aside, Speaker, entries, facts, usage_rows
from zsx.sessions.transfer.story import Story, Strand

_LONGEST_PARSED = 200_000
_MARKS = {"tool": "✓ ", "failed": "✗ ", "halted": "■ ", "open": "… "}
_TICKS = re.compile("`+")
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|#&~!$]")
_RISKY = re.compile(r"<|```|~~~|!\[|\]:|\]\(")
# Code spans and escapes stay as they are. What this misjudges, the check that follows it catches.
_LIVE = re.compile(
    r"(?<!`)(`{1,3})(?!`)[^\n]{1,400}?(?<!`)\1(?!`)|\\.|<https?://[^\s<>]*+>|(<(?=[A-Za-z/!?])|(?<=!)\[|(?<=\]):)"
)
_END = "zsx-end"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Other renderers may take a link that this one would refuse, so it must be seen."""
        return True


_PLAIN = _Parser("commonmark", {"html": False}).disable("inline")
_DIALECTS = (_Parser("commonmark"), _Parser("commonmark").enable("table"))


def written(story: Story) -> Iterator[str]:
    yield f"# {_escaped(story.main.title) or 'Session'}\n\n"
    yield "".join(f"- {name}: {_code(value)}\n" for name, value in facts(story)) + "\n"
    if rows := usage_rows(story):
        table = [USAGE_COLUMNS, ("---", *["--:"] * 5), *((_escaped(name), *rest) for name, *rest in rows)]
        yield "".join(f"| {' | '.join(row)} |\n" for row in table) + "\n"
    yield from _strand(story.main, "User", "##")
    for strand in story.subagents:
        yield f"---\n\n## Subagent: {_escaped(strand.title)}\n\n"
        yield f"{_code(strand.id)} · {_escaped(strand.role)} · {strand.status}\n\n"
        yield from _strand(strand, "Task", "###")


def _strand(strand: Strand, asker: str, heading: str) -> Iterator[str]:
    for entry in entries(strand, asker):
        match entry:
            case Speaker(name, time):
                yield f"{heading} {name} · {time}\n\n"
            case Text(text):
                yield f"{prose(text)}\n\n"
            case Aside(kind, label, subject, blocks, subagent):
                subject = f" {_code(subject)}" if subject else ""
                subject += f" → subagent {_code(subagent)}" if subagent else ""
                yield f"{_MARKS.get(kind, '')}**{_escaped(label)}**{subject}\n\n"
                yield from (f"{_fenced(terminal_safe(text), language)}\n\n" for text, language in blocks)


def prose(text: str) -> str:
    """Markdown that stays Markdown if it can be made harmless, and is fenced if not."""
    text = terminal_safe(text).strip()  # indented, it would join a list before it
    if not _RISKY.search(text):
        return text
    if len(text) <= _LONGEST_PARSED:
        if _is_harmless(text):
            return text
        if _is_harmless(mended := _mended(text)):
            return mended
    return _fenced(text)


def _mended(text: str) -> str:
    """With an open fence closed, and tags, images and link definitions outside code escaped."""
    lines, in_code = text.split("\n"), set[int]()
    for token in _PLAIN.parse(f"{text}\n\n{_END}"):
        if token.map and token.type in ("fence", "code_block"):
            in_code.update(range(*token.map))
            if token.content.endswith(_END):
                lines.append(token.markup)
    return "\n".join(
        line
        if number in in_code
        else _LIVE.sub(lambda match: f"\\{match[2]}" if match[2] else match[0], line)
        for number, line in enumerate(lines)
    )


def _is_harmless(text: str) -> bool:
    for parser in _DIALECTS if "|" in text else _DIALECTS[:1]:
        found: dict[str, object] = {}
        blocks = parser.parse(f"{text}\n\n{_END}", found)
        tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
        links = [str(token.attrs["href"]) for token in tokens if token.type == "link_open"]
        if (
            blocks[-1].type != "paragraph_close"
            or found.get("references")  # a definition would reach into other messages
            or any(token.type in ("html_block", "html_inline", "image") for token in tokens)
            or any(link.lower().startswith(("javascript:", "vbscript:", "data:")) for link in links)
        ):
            return False
    return True


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, _most_ticks(text) + 1)
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


def _code(text: str) -> str:
    text = one_line(text)
    ticks, pad = "`" * (_most_ticks(text) + 1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _most_ticks(text: str) -> int:
    return max(map(len, _TICKS.findall(text)), default=0) if "`" in text else 0


def _escaped(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", one_line(text))
