"""Unified diffs, from Codex's patch language and from the changes that it reports."""

import os
import re
from typing import NamedTuple

from zsx.core.diffs import MAX_DIFF
from zsx.core.text import clipped
from zsx.sources.codex.rows import object_in
from zsx.sources.edits import titled, unified_diff
from zsx.sources.fields import string

PATCH_START = "*** Begin Patch"
_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?", re.MULTILINE)


class Edit(NamedTuple):
    path: str
    diff: str


def edits_of_patch(patch: str, folder: str) -> list[Edit]:
    """A patch has no line numbers, so those of its hunks count from the first line that it quotes."""
    pieces = _FILE.split(patch.replace("\r\n", "\n").partition("\n*** End Patch")[0])
    edits = []
    for name, new_name, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        path = _absolute((new_name or name).strip(), folder)
        edits.append(_edit(path, _hunks(body)))
    return edits


def edits_of_changes(changes: object, folder: str) -> list[Edit]:
    edits = []
    for name, value in object_in(changes).items():
        change = object_in(value)
        path = _absolute(string(change.get("move_path")) or name, folder)
        if "unified_diff" in change:
            edits.append(_edit(path, string(change["unified_diff"])))
        else:
            content = string(change.get("content"))
            old, new = (content, "") if change.get("type") == "delete" else ("", content)
            edits.append(Edit(path, unified_diff(path, old, new)))
    return edits


def _absolute(name: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, name))


def _edit(path: str, hunks: str) -> Edit:
    return Edit(path, clipped(hunks, MAX_DIFF) if hunks.startswith("--- ") else titled(path, hunks))


def _hunks(body: str) -> str:
    hunks, old_start, new_start = [], 1, 1
    for hunk in re.split(r"(?m)^@@.*\n?", body):
        if not hunk:
            continue
        lines = [line or " " for line in hunk.removesuffix("\n").split("\n") if line[:1] in "+- "]
        old, new = (sum(line[0] != sign for line in lines) for sign in "+-")
        hunks += [f"@@ -{old_start - (not old)},{old} +{new_start - (not new)},{new} @@", *lines]
        old_start, new_start = old_start + old, new_start + new
    return "".join(f"{line}\n" for line in hunks)
