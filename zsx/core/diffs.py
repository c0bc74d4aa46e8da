"""The hunks of a unified diff, cheap on big files, where difflib alone takes minutes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

MAX_DIFF = 100_000  # characters
_CONTEXT = 3
_MAX_COMPARED_PAIRS = 200 * 200


class _Change(NamedTuple):
    """Lines [old_start, old_end) become [new_start, new_end)."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def hunk_runs(old: list[str], new: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The body of the diff, as runs of lines with the mark that goes before each. A header's is empty."""
    for hunk in _hunks(_changes(old, new, _Change(0, len(old), 0, len(new)), anchored=False)):
        first, last = hunk[0], hunk[-1]
        lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
        at = first.old_start - lead
        before, after = _span(at, last.old_end + trail), _span(first.new_start - lead, last.new_end + trail)
        yield "", [f"@@ -{before} +{after} @@"]
        for change in hunk:
            yield " ", old[at : change.old_start]
            yield "-", old[change.old_start : change.old_end]
            yield "+", new[change.new_start : change.new_end]
            at = change.old_end
        yield " ", old[at : at + trail]


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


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
    if a == a_end or b == b_end:
        yield _Change(a, a_end, b, b_end)
    elif (a_end - a) * (b_end - b) <= _MAX_COMPARED_PAIRS:
        from difflib import SequenceMatcher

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
