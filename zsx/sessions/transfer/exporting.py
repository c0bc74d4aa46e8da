"""Any session as text, a piece at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Literal

import msgspec

from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError, fix_for
from zsx.core.masking import Masker
from zsx.core.text import one_line, storable
from zsx.sessions.host import Sessions
from zsx.sessions.transfer.story import Story, Strand
from zsx.sessions.transfer.telling import story_of

Format = Literal["md", "html", "jsonl"]
FORMATS: dict[str, Format] = {
    "md": "md",
    "markdown": "md",
    "html": "html",
    "htm": "html",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
}
_WRITERS = {"md": "markdown", "html": "page", "jsonl": "jsonl"}


def format_of(path: Path | None) -> Format:
    extension = path.suffix[1:].lower() if path else ""
    if path and extension not in (*FORMATS, "", "txt"):
        raise UsageError(f"The name {one_line(path.name)} gives no format. End it in .md, .html or .jsonl.")
    return FORMATS.get(extension, "md")


def exported(sessions: Sessions, session: str, format: Format, masker: Masker | None) -> Iterator[str]:
    write: Callable[[Story], Iterator[str]] = import_module(f"{__package__}.{_WRITERS[format]}").written
    sessions.learn_keys()
    story = story_of(sessions, session)
    if format != "jsonl":  # their table of usage has these
        story = story._replace(subagents=[strand for strand in story.subagents if not strand.is_rewound])
    return map(storable, write(_masked(story, masker) if masker else story))


def _masked(story: Story, masker: Masker) -> Story:
    def event(plain: ev.StoredEvent) -> ev.StoredEvent:
        fields = msgspec.to_builtins(plain)
        try:
            masked = masker.data(fields)
        except RecursionError:
            raise ZsxError("A tool call's arguments nest too deeply to be masked. Try --no-mask.") from None
        if isinstance(plain, ev.UsageRecorded):
            masked["request"] = plain.request  # under another name it would count again
        return msgspec.convert(masked, type(plain))

    def strand(plain: Strand) -> Strand:
        return plain._replace(
            title=masker.text(plain.title),
            model=masker.text(plain.model),
            role=masker.text(plain.role),
            moments=lambda: ((at, event(each)) for at, each in plain.moments()),
        )

    subagents = [strand(each) for each in story.subagents]
    return story._replace(main=strand(story.main), subagents=subagents, cwd=masker.text(story.cwd))


def is_taken(path: Path) -> bool:
    """Whether saving there would replace a file. Raises for what cannot be replaced."""
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        what = "a folder" if path.is_dir() else "not a plain file"
        raise UsageError(f"{one_line(str(path))} is {what}. Give the name of a file.")
    return os.path.lexists(path)


def save(pieces: Iterable[str], path: Path, *, replacing: bool) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".zsx-{os.urandom(6).hex()}.tmp")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            try:
                file.writelines(piece.encode() for piece in pieces)
                file.flush()
                os.fsync(file.fileno())
                if is_taken(path) and not replacing:
                    raise UsageError(f"{one_line(str(path))} has appeared meanwhile. Give another name.")
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise ZsxError(
            f"Cannot write {one_line(str(path))}: {error.strerror}. {fix_for(error, 'Check the folder.')}"
        ) from error
