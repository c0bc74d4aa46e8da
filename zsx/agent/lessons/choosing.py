"""Which lessons bear on a task."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from math import log
from typing import NamedTuple

from zsx.core.lesson_words import text_terms
from zsx.core.values import Lesson
from zsx.store.lesson_index import LessonIndex

DAY_MS = 86_400_000
# These bound the work, however long the prompt and however many the lessons.
_READ = 1000  # characters, at each end of the prompt
_MOST_TERMS = 64
_MOST_HOLDERS = 250  # of one term
_MOST_READ = 2000  # of all

_RARE_WORD = 6.0  # what a word scores that only one lesson has
_TRUST = {"human": 1.5, "verified": 0.7, "unverified": 0.0}
_KIND = {"user": 1.0, "feedback": 0.9, "project": 0.1, "reference": 0.0}  # how to work bears on any task
_NEW = 0.3
_CLASSES = sorted(
    ((trust, kind) for trust in _TRUST for kind in _KIND), key=lambda pair: -_TRUST[pair[0]] - _KIND[pair[1]]
)


class Match(NamedTuple):
    lesson: Lesson
    relevance: float


def task_terms(task: str) -> list[str]:
    terms = text_terms(task if len(task) <= 2 * _READ else f"{task[:_READ]} {task[-_READ:]}")
    return terms if len(terms) <= _MOST_TERMS else terms[: _MOST_TERMS - 16] + terms[-16:]


def ranked(
    index: LessonIndex, repository: str, checkout: str, terms: Sequence[str], most: int, now: int
) -> list[Match]:
    """Active lessons, best first: up to `most` that have the terms, and as many for their standing alone."""
    relevance = defaultdict[int, float](float)
    each = min(_MOST_HOLDERS, _MOST_READ // (len(terms) or 1) + 20)
    for term, holders in index.holders(repository, terms, each):
        weight = _RARE_WORD * (2 if term.startswith("/") else 1) / (1 + log(len(holders) or 1))
        for n in holders:
            relevance[n] += weight
    changed = index.changed_in(checkout)
    best = nlargest(most, sorted(relevance.keys() - changed, reverse=True), relevance.__getitem__)
    standing = [n for n in index.newest(repository, _CLASSES, most + len(changed)) if n not in changed]

    def score(match: Match) -> float:
        lesson = match.lesson
        months = max(0, now - lesson.created_at) // DAY_MS / 30
        return match.relevance + _TRUST[lesson.trust] + _KIND[lesson.kind] + _NEW / (1 + months)

    found = index.numbered({*best, *standing[:most]})
    return sorted((Match(lesson, relevance[n]) for n, lesson in found.items()), key=score, reverse=True)
