"""Diffs for agents that record an edit as its old and new text."""

from zsx.core.diffs import MAX_DIFF, hunk_runs
from zsx.core.text import clipped


def unified_diff(path: str, old: str, new: str) -> str:
    """Line numbers count from the start of the texts, which may be only a piece of the file."""
    runs = hunk_runs(_lines(old), _lines(new))
    return titled(path, "".join(mark + f"\n{mark}".join(run) + "\n" for mark, run in runs if run))


def titled(path: str, hunks: str) -> str:
    name = path.lstrip("/").replace("\n", " ")
    return f"--- a/{name}\n+++ b/{name}\n{clipped(hunks, MAX_DIFF)}"


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
