"""A session's subagents in the order of who started whom, with their places in the queue."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from zsx.core.runtime import Subagent
from zsx.core.workflows import status_word


class Twig(NamedTuple):
    subagent: Subagent
    lines: str  # those that lead to it from its ancestors
    place: int | None  # in the queue of its level, from 1

    @property
    def status(self) -> str:
        return f"queued #{self.place}" if self.place else status_word(self.subagent.status)


def subagent_tree(subagents: Iterable[Subagent]) -> list[Twig]:
    """They come in the order that they started in. One whose parent is not among them stands at the top."""
    children: dict[str | None, list[Subagent]] = defaultdict(list)
    levels: dict[str | None, int] = {}
    places, queued = {}, Counter[int]()
    for each in subagents:
        children[each.parent if each.parent in levels else None].append(each)
        levels[each.id] = level = levels.get(each.parent, 0) + 1
        if each.status == "queued" and not each.is_auto_review:
            queued[level] += 1
            places[each.id] = queued[level]
    twigs, left = [], [(each, "", "") for each in reversed(children[None])]
    while left:
        each, lines, below = left.pop()
        twigs.append(Twig(each, lines, places.get(each.id)))
        for index, child in enumerate(reversed(children.get(each.id, []))):
            left.append((child, below + ("├ " if index else "└ "), below + ("│ " if index else "  ")))
    return twigs


def active_first(twigs: list[Twig]) -> list[list[Twig]]:
    """Each top one with its descendants: those at work or queued in order, and then the rest, the latest first."""
    families: list[list[Twig]] = []
    for twig in twigs:
        if not twig.lines:
            families.append([])
        families[-1].append(twig)
    active = [family for family in families if family[0].subagent.active]
    return active + [family for family in reversed(families) if not family[0].subagent.active]
