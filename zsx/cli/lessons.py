"""`zsx lessons` and its commands."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from zsx.agent.lessons import LessonBook
from zsx.cli.opening import opened
from zsx.cli.output import confirm, note, say, say_json, say_table
from zsx.core.errors import UsageError, ZsxError
from zsx.core.figures import plural
from zsx.core.text import one_line
from zsx.core.values import Lesson, LessonKind
from zsx.sessions.inputs import working_folder
from zsx.sessions.lessons.exporting import export_lessons, is_outdated
from zsx.sessions.lessons.listing import SOURCE_WORDS, as_json, matching, standing
from zsx.sessions.trusting import is_the_user

_NOT_THE_USER = "A command that a session's tools started can only add a lesson. Use your own terminal."


def print_lessons(wanted: Mapping[str, str | None], words: str, given: str | None, is_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(given)) if given is not None else None
        book = sessions.lessons(Path(state.cwd) if state else working_folder())
        book.mark_stale()
        every = book.with_ids(state.lessons_given) if state else book.lessons()
    found = [
        lesson
        for lesson in matching(every, words)
        if all(value in (None, getattr(lesson, name)) for name, value in wanted.items())
    ]
    if is_json:
        say_json(list(map(as_json, found)))
    elif found:
        rows = [
            [it.id, it.kind, standing(it), SOURCE_WORDS[it.source], one_line(it.text, 1000)] for it in found
        ]
        say_table([["ID", "KIND", "STANDING", "FROM", "LESSON"], *rows], may_cut=(-1,))
    else:
        note(
            "None matches." if every or state else 'No lessons yet. Write one with `zsx lessons add "TEXT"`.'
        )


def add_lesson(
    text: str, kind: LessonKind, cites: Sequence[str], replaces: str | None, is_json: bool
) -> None:
    """What an agent adds through its shell is no more trusted than what it remembers."""
    with opened() as sessions:
        lesson = sessions.lessons(working_folder()).add(
            text,
            kind,
            trust="human" if is_the_user(sessions.folders) else "unverified",
            session=os.environ.get("ZSX_SESSION") or None,
            cites=cites,
            replaces=replaces,
        )
    _report("Merged into" if lesson.repeats else "Saved", lesson, is_json)


def edit_lesson(
    id: str, text: str | None, kind: LessonKind | None, cites: Sequence[str] | None, is_json: bool
) -> None:
    def edit(book: LessonBook) -> Lesson:
        words = _in_editor(book.find(id).text) if (text, kind, cites) == (None, None, None) else text
        return book.edit(id, words, kind, cites)

    change_lesson("Edited", edit, is_json)


def forget_lesson(id: str, yes: bool, is_json: bool) -> None:
    def forget(book: LessonBook) -> Lesson:
        if not yes:
            confirm(
                f"Forget “{one_line(book.find(id).text, 200)}”?", "Forgetting cannot be undone. Give --yes."
            )
        return book.forget(id)

    change_lesson("Forgot", forget, is_json)


def change_lesson(verb: str, change: Callable[[LessonBook], Lesson], is_json: bool) -> None:
    with opened() as sessions:
        if not is_the_user(sessions.folders):
            raise UsageError(_NOT_THE_USER)
        _report(verb, change(sessions.lessons(cwd := working_folder())), is_json)
        with suppress(ZsxError):
            if is_outdated(sessions, cwd):
                note("AGENTS.md still has the lessons as they were. `zsx lessons export` updates it.")


def export_section(file: Path | None, only_checks: bool, is_json: bool) -> int:
    with opened() as sessions:
        path, count, changed = export_lessons(sessions, working_folder(), file, writes=not only_checks)
    if is_json:
        say_json({"path": str(path), "lessons": count, "changed": changed})
    elif changed and only_checks:
        say(f"{path} is out of date. Run `zsx lessons export`.")
    elif count or changed:
        say(f"{path} {'now has' if changed else 'already has'} {plural(count, 'lesson')}.")
    else:
        say("No active lesson here is human or verified, so there is nothing to export.")
    return int(changed and only_checks)


def _report(verb: str, lesson: Lesson, is_json: bool) -> None:
    if is_json:
        say_json(as_json(lesson))
    else:
        say(f"{verb} {lesson.id}: {one_line(lesson.text, 1000)}")


def _in_editor(text: str) -> str:
    from zsx.ui.composer.external_editor import edit_externally

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("There is nothing to change. Give TEXT, --kind or --cite.")
    if (edited := edit_externally(text)) == text:
        raise UsageError("The text is as it was, so nothing was changed.")
    return edited
