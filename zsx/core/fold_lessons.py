"""The fold's rules for lessons."""

from zsx.core import events as ev
from zsx.core.fold_table import rule
from zsx.core.runtime import SessionRuntime


@rule
def _no_change(
    state: SessionRuntime, event: ev.LessonSaved | ev.LessonsUsed | ev.LessonForgotten, at: int
) -> None:
    pass


@rule
def _counted(state: SessionRuntime, event: ev.LessonsCounted, at: int) -> None:
    state.lessons = event.counts


@rule
def _given(state: SessionRuntime, event: ev.LessonsGiven, at: int) -> None:
    state.lessons_given = event.ids
