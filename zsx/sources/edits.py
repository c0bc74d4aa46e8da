"""Diffs for agents that record an edit as its old and new text."""

from collections.abc import Iterator

from zsx.core.text import clipped

_CONTEXT = 3
LONGEST_DIFF = 100_000  # characters
_MOST_PAIRS = 200 * 200  # of lines to compare; past that, what differs is shown as replaced whole


def unified_diff(path: str, old: str, new: str) -> str:
    """Line numbers count from the start of the texts, which may be only a piece of the file."""
    return titled(path, "".join(_hunks(_lines(old), _lines(new))))


def titled(path: str, hunks: str) -> str:
    name = path.lstrip("/").replace("\n", " ")
    return f"--- a/{name}\n+++ b/{name}\n{clipped(hunks, LONGEST_DIFF)}"


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    if old == new:
        return
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    skipped, dropped = max(0, head - _CONTEXT), max(0, tail - _CONTEXT)
    old, new = old[skipped : len(old) - dropped], new[skipped : len(new) - dropped]
    for steps in _steps(old, new, head - skipped, tail - dropped):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = steps[0], steps[-1]
        yield f"@@ -{_span(skipped, old_start, old_end)} +{_span(skipped, new_start, new_end)} @@\n"
        for tag, a, a_end, b, b_end in steps:
            if tag == "equal":
                yield _marked(" ", old[a:a_end])
            else:
                yield _marked("-", old[a:a_end]) + _marked("+", new[b:b_end])


def _steps(
    old: list[str], new: list[str], head: int, tail: int
) -> list[list[tuple[str, int, int, int, int]]]:
    if len(old) * len(new) <= _MOST_PAIRS:
        from difflib import SequenceMatcher

        return [list(group) for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)]
    a, b = len(old) - tail, len(new) - tail
    return [[("equal", 0, head, 0, head), ("replace", head, a, head, b), ("equal", a, len(old), b, len(new))]]


def _shared(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _span(skipped: int, start: int, end: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> str:
    return mark + f"\n{mark}".join(lines) + "\n" if lines else ""
