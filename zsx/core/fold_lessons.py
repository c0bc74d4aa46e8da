"""The fold's rules for lessons."""

from zsx.core import events as ev
from zsx.core.fold_table import changes_nothing, rule
from zsx.core.runtime import SessionRuntime

changes_nothing(ev.LessonSaved, ev.LessonsUsed, ev.LessonForgotten)


@rule
def _counted(state: SessionRuntime, event: ev.LessonsCounted, at: int) -> None:
    state.lessons = event.counts


@rule
def _given(state: SessionRuntime, event: ev.LessonsGiven, at: int) -> None:
    state.lessons_given = event.ids
