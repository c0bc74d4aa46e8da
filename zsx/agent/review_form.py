"""A reviewer's answer. Models vary in how they write it, so it is read leniently and then held to its bounds."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from zsx.core.reviews import LONGEST_MESSAGE, MOST_FINDINGS, Finding
from zsx.core.text import one_line

SHAPE = '{"findings": [{"file": "path", "line": 1, "severity": "high", "message": "…"}]}, or {"findings": []}'
_LONGEST_PATH = 300
_MESSAGE_KEYS = ("message", "description", "issue", "problem", "text", "comment", "title")
_HIGH = re.compile(r"high|critical|block|severe|major|error|fatal|\bp[01]\b")
_LOW = re.compile(r"low|minor|nit|info|note|trivial|suggest|style|\bp[3-9]\b")
_LINE = re.compile(r"(?<![\d-])\d{1,8}(?!\d)")
_PLACE = re.compile(r"(.+?)(?::|#L)(\d{1,8})(?:[-:]L?\d+)?")


class Report(Struct):
    findings: list[dict[str, Any] | str]
    lessons: Any = None  # a fault in these two does not cost the findings
    checked: Any = None

    def __post_init__(self) -> None:
        if self.findings and not any(map(_message, self.findings)):
            raise ValueError("Findings that cannot be read must not pass for none.")


def findings_of(report: Report, cwd: Path) -> tuple[list[Finding], int]:
    """The most severe, and how many others there were."""
    found = {each.gist: each for written in report.findings if (each := _finding(written, cwd)).message}
    ranked = sorted(found.values(), key=lambda each: each.rank)
    return ranked[:MOST_FINDINGS], len(ranked[MOST_FINDINGS:])


def objects_in(value: Any, key: str) -> list[dict[str, Any]]:
    """A bare string stands for an object with only that key."""
    items = value if isinstance(value, list) else [value]
    return [{key: each} if isinstance(each, str) else each for each in items if isinstance(each, str | dict)]


def text_in(fields: dict[str, Any], *keys: str) -> str:
    return next((text for key in keys if isinstance(text := fields.get(key), str) and text.strip()), "")


def _message(written: dict[str, Any] | str) -> str:
    return one_line(
        written if isinstance(written, str) else text_in(written, *_MESSAGE_KEYS), LONGEST_MESSAGE
    )


def _finding(written: dict[str, Any] | str, cwd: Path) -> Finding:
    fields = written if isinstance(written, dict) else {}
    file = one_line(text_in(fields, "file", "path", "filename"), _LONGEST_PATH).strip("`")
    line = fields.get("line") or fields.get("lines") or fields.get("line_number") or ""
    if place := _PLACE.fullmatch(file):
        file, line = place[1], line or place[2]
    number = _LINE.search(str(line)) if file else None
    word = text_in(fields, "severity", "priority", "level").lower()
    severity = "high" if _HIGH.search(word) else "low" if _LOW.search(word) else "medium"
    return Finding(_message(written), _path(file, cwd), (number and int(number[0])) or None, severity)


def _path(written: str, cwd: Path) -> str | None:
    if not written:
        return None
    if written.startswith(("a/", "b/")) and not os.path.lexists(cwd / written[0]):  # as in the diff's header
        written = written[2:]
    path = Path(os.path.normpath(cwd / written))
    return str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)
