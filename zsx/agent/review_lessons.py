"""What a review does for the lessons: it checks a few unverified ones, and adds its own."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from zsx.agent.lessons.giving import defused
from zsx.agent.review_form import Report, objects_in, text_in
from zsx.agent.scope import Scope
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.text import enclosed
from zsx.core.values import Lesson, LessonKind
from zsx.tools.repository import checkout_root

_MOST_CHECKED = 5
_MOST_CONSIDERED = 50
_MOST_ADDED = 3
_MOST_CITED = 8
_KINDS: dict[str, LessonKind] = {"feedback": "feedback", "reference": "reference"}  # never about the user
_VERDICTS = {"true": True, "yes": True, "false": False, "no": False}


class LessonCheck:
    def __init__(self, scope: Scope, paths: Sequence[str]) -> None:
        self._book, self._session = scope.lessons, scope.root.state.id
        self._root = checkout_root(scope.cwd)
        found: list[Lesson] = []
        with suppress(ZsxError):  # the diff is worth a review without them
            self._book.mark_stale()
            found = self._book.about(paths, _MOST_CONSIDERED)
        # What this session or its reviews wrote waits for another's review: nobody vouches for their own word.
        others = [lesson for lesson in found if lesson.session != self._session]
        self._shown = {lesson.id: lesson for lesson in others[:_MOST_CHECKED]}

    @property
    def question(self) -> str:
        lines = "\n".join(f"{lesson.id}: {lesson.text}" for lesson in self._shown.values())
        return f"\n\n{enclosed('unverified_lessons', lines)}" if lines else ""

    def learn(self, report: Report) -> list[ev.SystemNote]:
        """What the book refuses is left out: a lesson that is too long, say, or cites no real file."""
        notes = []
        for fields in objects_in(report.checked, "id"):
            holds = _VERDICTS.get(str(fields.get("holds")).lower())
            if holds is not None and (lesson := self._shown.pop(text_in(fields, "id"), None)):
                with suppress(ZsxError):
                    notes.append(self._judge(lesson, holds, text_in(fields, "correction")))
        for fields in objects_in(report.lessons, "text")[:_MOST_ADDED]:
            with suppress(ZsxError):
                lesson = self._add(fields)
                notes.append(_note(f"The review wrote lesson {lesson.id}: {lesson.text}"))
        return notes

    def _judge(self, lesson: Lesson, holds: bool, correction: str) -> ev.SystemNote:
        if holds:
            self._book.confirm(lesson.id, lesson.text)
            return ev.SystemNote("lesson", f"The review verified lesson {lesson.id}: {lesson.text}")
        with suppress(ZsxError):
            cites = [str(self._root / path) for path in lesson.cites]
            new = self._add({"text": correction, "kind": lesson.kind, "cites": cites}, lesson.id)
            if new.id != lesson.id:
                return _note(f"The review replaced lesson {lesson.id} with {new.id}: {new.text}")
        self._book.contradict(lesson.id, "A review found it wrong.")
        return _note(f"The review found lesson {lesson.id} wrong: {lesson.text}")

    def _add(self, fields: dict[str, Any], replaces: str | None = None) -> Lesson:
        cites = [text_in(each, "path", "file") for each in objects_in(fields.get("cites"), "path")]
        return self._book.add(
            text_in(fields, "text"),
            _KINDS.get(text_in(fields, "kind"), "project"),
            session=self._session,
            cites=cites[:_MOST_CITED],
            replaces=replaces,
            source="review",
        )


def _note(message: str) -> ev.SystemNote:
    """The session's model reads it, as its prompt holds none of the session's own lessons."""
    return ev.SystemNote("lesson", defused(message), for_model=True)
