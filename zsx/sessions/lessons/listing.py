"""Picking lessons out, saying where each came from, and which ones each turn was given."""

from collections.abc import Iterable
from typing import NamedTuple

from zsx.core import events as ev
from zsx.core.gaps import gap_with
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Lesson, LessonSource
from zsx.sessions.views import Json, timestamp
from zsx.store.log import Log

SOURCE_WORDS: dict[LessonSource, str] = {
    "remember": "the agent",
    "review": "a review",
    "correction": "your correction",
    "user": "you",
}


class Given(NamedTuple):
    seq: int  # of the prompt
    prompt: str
    ids: tuple[str, ...]


def matching(lessons: Iterable[Lesson], query: str) -> list[Lesson]:
    """Each word must be in its text, id or files, or be its kind, status, trust or source."""
    words = query.casefold().split()

    def matches(lesson: Lesson) -> bool:
        text = " ".join((lesson.text, lesson.id, *lesson.cites)).casefold()
        labels = (lesson.kind, lesson.status, lesson.trust, lesson.source, lesson.why_stale)
        return all(word in labels or word in text for word in words)

    return list(filter(matches, lessons) if words else lessons)


def standing(lesson: Lesson) -> str:
    """In a word."""
    if lesson.status == "active":
        return lesson.trust
    return "retired" if lesson.why_stale == "retired" else lesson.status


def given_by_turn(log: Log, state: SessionRuntime) -> list[Given]:
    turns: list[Given] = []
    ids: tuple[str, ...] = ()
    for record in log.read(state.id, 0, state.seq, (ev.UserMessage, ev.LessonsGiven)):
        if isinstance(record.event, ev.UserMessage):
            turns.append(Given(record.seq, record.event.text[:400], ids))
        elif isinstance(record.event, ev.LessonsGiven):
            ids = record.event.ids
            turns[-1:] = [turn._replace(ids=ids) for turn in turns[-1:]]
    return [turn for turn in turns if not gap_with(state.gaps, turn.seq)]


def as_json(lesson: Lesson) -> Json:
    named = (
        "id",
        "text",
        "kind",
        "status",
        "trust",
        "source",
        "session",
        "repository",
        "replaced_by",
        "why_stale",
    )
    return {name: getattr(lesson, name) for name in named} | {
        "reason": lesson.reason or None,
        "cites": list(lesson.cites),
        "created_at": timestamp(lesson.created_at) if lesson.created_at else None,
        "used_at": timestamp(lesson.used_at) if lesson.used_at else None,
    }
