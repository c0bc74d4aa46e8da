"""The marked section of AGENTS.md that holds lessons for other agents."""

import re
from collections.abc import Callable, Iterable

from zsx.core.errors import UsageError
from zsx.core.values import Lesson

BEGIN = "<!-- zsx:lessons:begin -->"
END = "<!-- zsx:lessons:end -->"
_HEAD = ("## Lessons", "", "`zsx lessons export` rewrites this section. Change it with `zsx lessons`.", "")
_MARK = re.compile(rf"^(?:\ufeff)?[ \t]*({BEGIN}|{END})[ \t]*(?=\r?$)", re.MULTILINE)


def line_of(lesson: Lesson) -> str:
    """An open comment would hide the rest of the file from whoever renders it."""
    return "- " + lesson.text.replace("<!--", "&lt;!--")


def with_section(text: str, lessons: Iterable[Lesson], name: str) -> str:
    """Nothing outside the marks changes."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = [line_of(lesson) for lesson in lessons]
    body = newline.join(["", *_HEAD, *lines, ""] if lines else ["", ""])
    marks = list(_MARK.finditer(text))
    if [mark[1] for mark in marks] == [BEGIN, END]:
        return text[: marks[0].end(1)] + body + text[marks[1].start(1) :]
    if marks:
        raise UsageError(f"{name} must have {BEGIN} once, and then {END} once. Mend or remove those lines.")
    if not lines:
        return text
    gap = (
        "" if not text.strip("\ufeff") or text.endswith(newline * 2) else newline * (2 - text.endswith("\n"))
    )
    return f"{text}{gap}{BEGIN}{body}{END}{newline}"


def without_known(text: str, lessons: Callable[[], Iterable[Lesson]]) -> str:
    """For zsx's own agent, which is given those lessons only while they hold. A teammate's lines stay."""
    marks = list(_MARK.finditer(text))
    if [mark[1] for mark in marks] != [BEGIN, END]:
        return text
    known = {line_of(lesson) for lesson in lessons() if lesson.trust != "unverified"}
    inside = (line.strip() for line in text[marks[0].end() : marks[1].start()].split("\n"))
    others = [line for line in inside if line not in _HEAD and line not in known]
    return (
        text[: marks[0].start()] + "\n".join([_HEAD[0], *others] if others else []) + text[marks[1].end() :]
    )
