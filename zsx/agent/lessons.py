"""Lessons: short facts that later sessions are given. They live in a stream of their own."""

import hashlib
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from zsx.agent.repository import checkout_root, repository_id
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.text import valid_text
from zsx.core.values import Lesson, LessonCounts, LessonKind, LessonTrust
from zsx.store.journal import new_id
from zsx.store.log import LESSONS, Log

_MAX_LENGTH = 600
_PROMPT_CHARACTERS = 2000 * 4  # about 2,000 tokens
_TRUST_ORDER = ("human", "verified", "unverified")


class LessonBook:
    """The lessons that apply in one folder."""

    def __init__(self, log: Log, cwd: Path) -> None:
        self._log = log
        self._cwd = cwd
        self._root = checkout_root(cwd)
        self._repository = valid_text(repository_id(cwd))
        self._lessons: dict[str, Lesson] = {}
        self._seq = 0
        self._mutex = threading.Lock()  # the app reads on one thread and writes on another

    def lessons(self) -> list[Lesson]:
        """Newest first."""
        with self._mutex:
            for record in self._log.read(LESSONS, self._seq):
                self._seq = record.seq
                if isinstance(record.event, ev.LessonSaved):
                    self._lessons[record.event.lesson.id] = record.event.lesson
            return [lesson for lesson in reversed(self._lessons.values()) if self._applies(lesson)]

    def counts(self) -> LessonCounts:
        lessons = self.lessons()
        words = Counter[str](
            word for lesson in lessons for word in (lesson.kind, lesson.status, lesson.trust)
        )
        return LessonCounts(total=len(lessons), **words)

    def add(
        self,
        text: str,
        kind: LessonKind,
        *,
        trust: LessonTrust = "unverified",
        session: str | None = None,
        cites: Sequence[str] = (),
        replaces: str | None = None,
    ) -> Lesson:
        """Save a lesson. One that is already known word for word is renewed rather than doubled."""
        text = " ".join(text.split())
        if not 0 < len(text) <= _MAX_LENGTH:
            raise UsageError(f"A lesson is a sentence or two, of 1 to {_MAX_LENGTH} characters.")
        digests = dict(self._citation(path) for path in cites)
        lesson = Lesson(new_id("l")[:9], text, kind, self._repository, session, trust=trust, cites=digests)
        if twin := next((old for old in self.lessons() if old.text.casefold() == text.casefold()), None):
            _require_right(twin, trust)
            best = min(twin.trust, trust, key=_TRUST_ORDER.index)
            lesson = replace(twin, status="active", trust=best, cites=digests, replaced_by=None)
        changed = [lesson]
        if replaces and replaces != lesson.id:
            old = self._find(replaces)
            _require_right(old, trust)
            changed.append(replace(old, status="contradicted", replaced_by=lesson.id))
        self._save(changed)
        return lesson

    def verify(self, lesson_id: str) -> None:
        """The user vouches for the lesson as its files now stand."""
        lesson = self._find(lesson_id)
        cites = {path: digest for path in lesson.cites if (digest := self._digest(path))}
        trust: LessonTrust = "human" if lesson.trust == "human" else "verified"
        self._save([replace(lesson, status="active", trust=trust, cites=cites, replaced_by=None)])

    def retire(self, lesson_id: str) -> None:
        self._save([replace(self._find(lesson_id), status="stale")])

    def mark_stale(self) -> None:
        """Take the lessons whose cited files have changed out of use."""
        self._save(
            [
                replace(lesson, status="stale")
                for lesson in self.lessons()
                if lesson.status == "active"
                and lesson.repository == self._repository
                and any(self._digest(path) != digest for path, digest in lesson.cites.items())
            ]
        )

    def for_prompt(self, session: str) -> list[Lesson]:
        """A session's own lessons are in its history already, and would only spoil its prompt cache."""
        usable = [
            lesson for lesson in self.lessons() if lesson.status == "active" and lesson.session != session
        ]
        chosen, room = [], _PROMPT_CHARACTERS
        for lesson in sorted(usable, key=lambda lesson: _TRUST_ORDER.index(lesson.trust)):
            room -= len(lesson.text) + 40
            if room < 0:
                break
            chosen.append(lesson)
        return chosen

    def _applies(self, lesson: Lesson) -> bool:
        # An unverified lesson never leaves its repository, so that one repository cannot plant text in all.
        return lesson.repository == self._repository or (
            lesson.kind == "user" and lesson.trust != "unverified"
        )

    def _find(self, lesson_id: str) -> Lesson:
        for lesson in self.lessons():
            if lesson.id == lesson_id:
                return lesson
        raise UsageError(f"There is no lesson {lesson_id} here. Use the id that is shown with the lesson.")

    def _citation(self, written: str) -> tuple[str, str]:
        try:
            path = str((self._cwd / written).resolve().relative_to(self._root))
        except (OSError, ValueError, RuntimeError):
            path = None
        if path is None or (digest := self._digest(path)) is None:
            raise UsageError(f"{written} is not a file in this repository. Cite only files that are.")
        return path, digest

    def _digest(self, path: str) -> str | None:
        try:
            if not (self._root / path).is_file():
                return None
            with (self._root / path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
        except OSError:
            return None

    def _save(self, lessons: Sequence[Lesson]) -> None:
        if lessons:
            self._log.append(LESSONS, [ev.LessonSaved(lesson) for lesson in lessons])


def _require_right(lesson: Lesson, trust: LessonTrust) -> None:
    if lesson.trust == "human" and trust != "human":
        raise UsageError(f"The user wrote lesson {lesson.id}, so only they can change it. Tell them.")
