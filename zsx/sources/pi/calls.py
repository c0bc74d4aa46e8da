"""pi's tools: what a call is about, a command's exit code, and the diff of an edit."""

import os
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from zsx.core.values import ToolCall
from zsx.sources.edits import titled, unified_diff
from zsx.sources.fields import first_text, objects
from zsx.sources.pi.rows import Block, Message, text_of
from zsx.sources.scribe import Scribe

_SHELLS = ("bash", "powershell")
_SUBJECTS = ("command", "pattern", "path", "file_path", "url", "query", "question", "task", "prompt", "code")
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,9})\s*\Z")
_NUMBERED = re.compile(r"([ +-]) *(\d{1,9}) (.*)", re.DOTALL)


class Calls(Struct, omit_defaults=True):
    diffs: dict[str, str] = {}  # of open calls, as their arguments give them

    def begun(self, block: Block, number: int, out: Scribe) -> ToolCall:
        id, name = block.id or f"call-{out.thread.seq}-{number}", block.name or "tool"
        arguments = block.arguments if isinstance(block.arguments, dict) else {}
        about = first_text(arguments, *_SUBJECTS)
        if name in ("edit", "write") and about:
            self.diffs[id] = unified_diff(about, *_old_and_new(arguments))
        return out.call(id, name, arguments, about, "shell" if name in _SHELLS else "other")

    def ended(self, message: Message, out: Scribe) -> None:
        id, text, failed = message.tool_call_id or "", text_of(message.content), bool(message.is_error)
        diff = self.diffs.get(id)
        if not (call := out.thread.open_calls.get(id)):
            return
        if call.name in _SHELLS:
            code = _EXIT_CODE.search(text[-60:])
            out.result(id, text, is_error=failed, exit_code=(int(code[1]) if code else None) if failed else 0)
        elif diff is None or failed:
            out.result(id, text, is_error=failed)
        else:
            match msgspec.json.decode(message.details):
                case {"diff": str(numbered)} if hunks := "".join(_hunks(numbered)):
                    diff = titled(call.subject, hunks)
            path = os.path.join(out.thread.cwd, os.path.expanduser(call.subject.removeprefix("@")))
            out.result(id, text, path=os.path.normpath(path), diff=diff)
        self.diffs.pop(id, None)


def _old_and_new(arguments: dict[str, Any]) -> tuple[str, str]:
    if isinstance(content := arguments.get("content"), str):
        return "", content
    listed = arguments.get("edits")
    edits = objects(listed) if isinstance(listed, list) else [arguments]
    old, new = ("\n".join(str(edit.get(key, "")) for edit in edits) for key in ("oldText", "newText"))
    return old, new


def _hunks(numbered: str) -> Iterator[str]:
    """pi puts a number on each line, the old one unless the line is added, and dots between the hunks."""
    shift, hunk = 0, []
    for text in (*numbered.split("\n"), ""):
        if line := _NUMBERED.fullmatch(text):
            hunk.append(line)
        elif hunk:
            old, new = (sum(line[1] != other for line in hunk) for other in "+-")
            start = int(hunk[0][2]) - (shift if hunk[0][1] == "+" else 0)
            yield f"@@ -{start - (not old)},{old} +{start + shift - (not new)},{new} @@\n"
            yield "".join(f"{line[1]}{line[3]}\n" for line in hunk)
            shift, hunk = shift + new - old, []
