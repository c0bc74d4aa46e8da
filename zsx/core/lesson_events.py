"""The events of lessons. The first three are in the lessons' own stream, and the others in a session's."""

from zsx.core.stored import Stored
from zsx.core.values import Lesson, LessonCounts


class LessonSaved(Stored, frozen=True, tag="lesson_saved"):
    """A new lesson, or a new state of one."""

    lesson: Lesson


class LessonsUsed(Stored, frozen=True, tag="lessons_used"):
    ids: tuple[str, ...]


class LessonForgotten(Stored, frozen=True, tag="lesson_forgotten"):
    id: str


class LessonsCounted(Stored, frozen=True, tag="lessons_counted"):
    counts: LessonCounts


class LessonsGiven(Stored, frozen=True, tag="lessons_given"):
    """All that the model has from this turn on, in its system prompt or in notes."""

    ids: tuple[str, ...]


LessonEvent = LessonSaved | LessonsUsed | LessonForgotten | LessonsCounted | LessonsGiven
