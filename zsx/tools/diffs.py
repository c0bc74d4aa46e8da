"""Unified diffs that stay cheap on big files, where difflib alone takes minutes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from zsx.tools.text_files import BOM, codec_of, is_binary, readable

MAX_DIFF = 100_000
DIFF_CUT = f"\n[… the diff is cut after {MAX_DIFF:,} characters …]\n"
_CONTEXT = 3
_MAX_COMPARED_PAIRS = 200 * 200


class _Change(NamedTuple):
    """Lines [old_start, old_end) become [new_start, new_end)."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def unified_diff(name: str, before: bytes | None, after: bytes) -> str:
    """`before` is None for a new file."""
    parts = ["--- /dev/null\n" if before is None else f"--- a/{name.lstrip('/')}\n"]
    parts.append(f"+++ b/{name.lstrip('/')}\n")
    if before and is_binary(before):
        parts.append(f"[… replaces {len(before):,} bytes of binary data …]\n")
        before = None
    room = MAX_DIFF
    for line in _hunk_lines(_lines(before or b""), _lines(after)):
        if len(line) > room:
            parts.append(line[:room] + DIFF_CUT)
            break
        parts.append(line)
        room -= len(line)
    return "".join(parts)


def _lines(content: bytes) -> list[str]:
    """Lines without their LF. A last line that has none is marked with one, so that it compares unequal."""
    encoding, errors = codec_of(content)
    text = content.decode(encoding, errors if encoding == "utf-8" else "replace")
    *lines, last = text.removeprefix(BOM).split("\n")
    return [*lines, f"{last}\n\\ No newline at end of file"] if last else lines


def _hunk_lines(old: list[str], new: list[str]) -> Iterator[str]:
    for hunk in _hunks(_changes(old, new, _Change(0, len(old), 0, len(new)), anchored=False)):
        first, last = hunk[0], hunk[-1]
        lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
        at = first.old_start - lead
        yield (
            f"@@ -{_span(at, last.old_end + trail)} +{_span(first.new_start - lead, last.new_end + trail)} @@\n"
        )
        for change in hunk:
            yield from _marked(" ", old[at : change.old_start])
            yield from _marked("-", old[change.old_start : change.old_end])
            yield from _marked("+", new[change.new_start : change.new_end])
            at = change.old_end
        yield from _marked(" ", old[at : at + trail])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    return (mark + readable(line.removesuffix("\r")) + "\n" for line in lines)


def _hunks(changes: Iterator[_Change]) -> Iterator[list[_Change]]:
    hunk: list[_Change] = []
    for change in changes:
        if hunk and change.old_start - hunk[-1].old_end > 2 * _CONTEXT:
            yield hunk
            hunk = []
        hunk.append(change)
        if len(hunk) * 2 > MAX_DIFF:  # more than can be shown
            break
    if hunk:
        yield hunk


def _changes(old: list[str], new: list[str], span: _Change, anchored: bool) -> Iterator[_Change]:
    a, a_end, b, b_end = span
    while a < a_end and b < b_end and old[a] == new[b]:
        a, b = a + 1, b + 1
    while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    if a == a_end and b == b_end:
        return
    if (a_end - a) * (b_end - b) <= _MAX_COMPARED_PAIRS:
        for tag, i, i_end, j, j_end in SequenceMatcher(None, old[a:a_end], new[b:b_end]).get_opcodes():
            if tag != "equal":
                yield _Change(a + i, a + i_end, b + j, b + j_end)
    elif not anchored:
        anchors = [(a + i, b + j) for i, j in _anchors(old[a:a_end], new[b:b_end])]
        for i, j in [*anchors, (a_end, b_end)]:
            if (i, j) != (a, b):
                yield from _changes(old, new, _Change(a, i, b, j), anchored=True)
            a, b = i + 1, j + 1
    elif a_end - a == b_end - b:
        pairs = zip(range(a, a_end), range(b, b_end), strict=True)
        yield from (_Change(i, i + 1, j, j + 1) for i, j in pairs if old[i] != new[j])
    else:
        yield _Change(a, a_end, b, b_end)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest ordered run of lines that each side has exactly once, as in a patience diff."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if new_counts[line] == 1 == old_counts.get(line)}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    tops: list[int] = []
    lengths = []
    for _, j in pairs:
        pile = bisect_left(tops, j)
        tops[pile : pile + 1] = [j]
        lengths.append(pile + 1)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - len(run):
            run.append(pair)
    return run[::-1]
