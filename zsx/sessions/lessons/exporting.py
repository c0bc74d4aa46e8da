"""Keeping the lessons that a person or a review has vouched for in AGENTS.md."""

from pathlib import Path
from typing import NamedTuple

from zsx.core.errors import UsageError, ZsxError
from zsx.core.lesson_section import BEGIN, with_section
from zsx.core.text import valid_text
from zsx.core.tools import ToolError
from zsx.sessions.host import Sessions
from zsx.tools.repository import checkout_root, repository_id
from zsx.tools.saving import locked_blocking, save
from zsx.tools.text_files import open_regular
from zsx.tools.workspace import resolved

_LARGEST = 1_000_000


class Exported(NamedTuple):
    path: Path
    lessons: int
    changed: bool


def export_lessons(
    sessions: Sessions, cwd: Path, file: Path | None = None, *, writes: bool = True
) -> Exported:
    """Those that the user brought from other repositories stay out, as the file is shared."""
    book, root, repository = sessions.lessons(cwd), checkout_root(cwd), valid_text(repository_id(cwd))
    path = resolved(file or root / "AGENTS.md")
    if file is None and not path.is_relative_to(resolved(root)):
        raise UsageError(f"{root / 'AGENTS.md'} is a link that leads out of the repository. Give --file.")
    book.mark_stale()
    lessons = [
        lesson
        for lesson in reversed(book.lessons())
        if lesson.status == "active" and lesson.trust != "unverified" and lesson.repository == repository
    ]
    try:
        with locked_blocking(path.parent):
            before = _content(path)
            # Bytes of another encoding pass through as they are.
            text = with_section(before.decode(errors="surrogateescape"), lessons, path.name)
            after = text.encode(errors="surrogateescape")
            if writes and after != before:
                save(path, after)
    except (OSError, ToolError) as error:
        reason = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
        raise ZsxError(f"Cannot update {path}: {reason}. Check the file and its folder.") from error
    return Exported(path, len(lessons), after != before)


def is_outdated(sessions: Sessions, cwd: Path) -> bool:
    """Whether AGENTS.md has a section, and an export would change it."""
    try:
        has_section = BEGIN.encode() in _content(checkout_root(cwd) / "AGENTS.md")
    except (OSError, ToolError):
        return False
    return has_section and export_lessons(sessions, cwd, writes=False).changed


def _content(path: Path) -> bytes:
    if not path.exists():
        return b""
    with open_regular(path, path.name) as file:
        content = file.read(_LARGEST + 1)
    if len(content) > _LARGEST:
        raise UsageError(f"{path.name} is over the limit of {_LARGEST:,} bytes. Shorten it, or give --file.")
    if b"\0" in content:
        raise UsageError(f"{path.name} is UTF-16, or no text. Save it as UTF-8.")
    return content
