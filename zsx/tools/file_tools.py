"""read, write and edit."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta

from zsx.core.keys import MASK, holds_key
from zsx.core.tools import ToolError, ToolOutcome
from zsx.tools.diffs import unified_diff
from zsx.tools.images import image_in
from zsx.tools.replacing import replaced
from zsx.tools.saving import announcement, locked, missing_folders, save
from zsx.tools.text_files import line_starts, open_regular, open_text, readable
from zsx.tools.tool import Arguments, Context, NonEmpty, OnOutput, Prepared, Tool
from zsx.tools.workspace import Target

MAX_LINES = 2000
MAX_LINE_LENGTH = 2000
MAX_PAGE = 50_000
MAX_CHANGED_BYTES = 5_000_000
_LINES_PER_PAUSE = 500

# From a file's content (None when there is no file) to its new content and a report.
_Change = Callable[[bytes | None], tuple[bytes, str]]


class Read(Arguments, frozen=True):
    path: NonEmpty
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] = 1
    limit: Annotated[int, Meta(ge=1, description="Number of lines")] = MAX_LINES


class Write(Arguments, frozen=True):
    path: NonEmpty
    content: str


class Edit(Arguments, frozen=True):
    path: NonEmpty
    old: NonEmpty
    new: str
    all: bool = False


def _read(read: Read, context: Context) -> Prepared:
    target = Target(context.workspace, read.path)

    async def run(_: OnOutput) -> ToolOutcome:
        target.require_unmoved()
        if image := image_in(target.path, target.name):
            facts = f"{image.media_type}, {image.width}x{image.height} pixels, {len(image.data):,} bytes"
            return ToolOutcome(f"The image {target.name} ({facts}).", path=target.name, images=(image,))
        page = await _page(target, max(1, read.offset), min(read.limit, MAX_LINES))
        return ToolOutcome(page, path=target.name)

    return Prepared(context.policy.judge_path("read", target.written), target.subject, run)


async def _page(target: Target, first: int, limit: int) -> str:
    page: list[str] = []
    number = size = 0
    with open_text(target.path, target.name) as file:
        for line in line_starts(file, MAX_LINE_LENGTH):
            if line is None or number % _LINES_PER_PAUSE == 0:
                await asyncio.sleep(0)  # a far offset in a huge file stays cancellable
            if line is None:
                continue
            number += 1
            if number < first:
                continue
            if len(page) == limit or size > MAX_PAGE:
                page.append(f"[… more follows; read on with offset={number} …]")
                break
            cut = " [… line cut …]" if len(line) > MAX_LINE_LENGTH else ""
            page.append(f"{number}\t{readable(line[:MAX_LINE_LENGTH])}{cut}")
            size += len(page[-1]) + 1
            if cut and len(page) == limit:
                break  # learning whether more follows could mean reading gigabytes
    if number and not page:
        raise ToolError(f"{target.name} ends at line {number}. Give a smaller `offset`.")
    return "\n".join(page) or "(empty file)"


def _write(write: Write, context: Context) -> Prepared:
    target = Target(context.workspace, write.path)
    if write.path.endswith("/"):
        raise ToolError(f"{write.path} names a directory. Name a file; its folders are made for it.")
    content = write.content.encode()
    seen: list[bytes | None] = []

    def change(current: bytes | None) -> tuple[bytes, str]:
        if not seen:
            seen.append(current)
        elif current != seen[0]:
            raise ToolError(
                f"{target.name} changed meanwhile, so nothing was written. Read it and try again."
            )
        return content, f"{'Created' if current is None else 'Wrote'} {target.name} ({len(content):,} bytes)."

    return _prepare_change(target, change, context)


def _edit(edit: Edit, context: Context) -> Prepared:
    target = Target(context.workspace, edit.path)

    def change(current: bytes | None) -> tuple[bytes, str]:
        if current is None:
            raise ToolError(f"{target.name} does not exist. Check the path, or create it with write.")
        if len(edit.new) * (current.count(edit.old.encode()) if edit.all else 1) > MAX_CHANGED_BYTES:
            raise _too_big(target)
        content, count = replaced(current, edit.old, edit.new, edit.all)
        return content, f"Edited {target.name}" + (f" in {count:,} places." if count > 1 else ".")

    return _prepare_change(target, change, context)


def _prepare_change(target: Target, change: _Change, context: Context) -> Prepared:
    verdict = context.policy.judge_path("edit", target.written)
    preview = withheld = None
    if verdict.action != "deny":
        try:
            before = _content(target)
            after = _within_limit(target, change(before)[0])
            _require_keys_kept(target, before or b"", after)
            preview = unified_diff(target.name, before, after)
        except ToolError as error:
            if (
                verdict.action == "allow"
                or context.policy.judge_path("read", target.written).action == "allow"
            ):
                raise
            withheld = error  # "no match" would tell the model about a file that it may not read unasked

    async def run(_: OnOutput) -> ToolOutcome:
        if withheld:
            raise withheld
        context.workspace.require_root()
        target.require_unmoved()
        folders = missing_folders(target.path)
        if before is None:
            target.path.parent.mkdir(parents=True, exist_ok=True)
        # Nothing awaits under the lock, so a cancelled call has changed nothing.
        async with locked(target.path.parent):
            current = _content(target)
            content, report = change(current)
            if content == current:
                return ToolOutcome(f"{target.name} already has this content.", path=target.name)
            _within_limit(target, content)
            context.services.record_change(*announcement(target.path, current, content, folders))
            save(target.path, content)
        diff = preview if current == before else unified_diff(target.name, current, content)
        return ToolOutcome(report, path=target.name, diff=diff)

    return Prepared(verdict, target.subject, run, side_effects=True, diff=preview)


def _require_keys_kept(target: Target, before: bytes, after: bytes) -> None:
    """The model has read the file with its keys masked, and would write the masks back in their place."""
    if holds_key(before) and after.count(MASK.encode()) > before.count(MASK.encode()):
        raise ToolError(
            f"{MASK} stands for a key in {target.name}, which this would lose. Use edit on the text around it."
        )


def _content(target: Target) -> bytes | None:
    try:
        target.path.lstat()
    except FileNotFoundError:
        return None
    with open_regular(target.path, target.name) as file:
        return _within_limit(target, file.read(MAX_CHANGED_BYTES + 1))


def _within_limit(target: Target, content: bytes) -> bytes:
    if len(content) > MAX_CHANGED_BYTES:
        raise _too_big(target)
    return content


def _too_big(target: Target) -> ToolError:
    return ToolError(f"{target.name} is or would be over {MAX_CHANGED_BYTES:,} bytes. Change it with bash.")


TOOLS = (
    Tool(
        "read",
        f"Read a text file as numbered lines, up to {MAX_LINES} a call, or look at a PNG, JPEG, GIF or WebP "
        "image. Paths are relative to the project.",
        Read,
        _read,
        parallel=True,
    ),
    Tool(
        "write",
        "Create a file, with its folders, or replace all of one. To change part of a file, use edit.",
        Write,
        _write,
    ),
    Tool(
        "edit",
        "Replace the exact text `old` with `new` in a file you have read. Copy `old` with its indentation "
        "and without line numbers. It must match once, unless `all` is set. Line endings and encoding are "
        "kept.",
        Edit,
        _edit,
    ),
)
