"""An agent's tool call, as it stands after the updates so far, in the terms of zsx's events."""

import json
import shlex
import time
from pathlib import Path
from typing import Any

from zsx.core import events as ev
from zsx.core.text import clipped, one_line, revealed
from zsx.core.values import ToolCall
from zsx.drivers.acp import wire
from zsx.tools.diffs import unified_diff
from zsx.tools.workspace import shown

_LONGEST_OUTPUT = 100_000  # characters
_LONGEST_ARGUMENT = 10_000
_OF_A_FILE = ("read", "edit", "delete")


class Call:
    def __init__(self, id: str, root: Path) -> None:
        self.id = id  # zsx's own, as an agent may use one again in a later turn
        self.is_logged = self.is_over = False
        self._root = root
        self._now = wire.Call("")
        self._changes: list[wire.Content] = []  # some agents replace them with a word at the end
        self._printed = ""
        self._exit_code: int | None = None
        self._since = time.monotonic()

    def take(self, update: wire.Call) -> None:
        for name in update.__struct_fields__:
            value = getattr(update, name)
            if value is not None and (value or name == "content"):
                setattr(self._now, name, value)
        self._changes = [each for each in update.content or () if each.type == "diff"] or self._changes
        meta = update.meta or {}
        for key in ("terminal_output", "terminal_output_delta"):
            if isinstance(piece := _at(meta, key, "data"), str):
                self._printed = (self._printed + piece)[-_LONGEST_OUTPUT:]
        raw = update.raw_output
        for code in (
            _at(meta, "terminal_exit", "exit_code"),
            _at(raw, "exit_code"),
            _at(raw, "metadata", "exit"),
        ):
            if type(code) is int and abs(code) < 1 << 32:
                self._exit_code = code

    def restart_clock(self) -> None:
        self._since = time.monotonic()

    @property
    def status(self) -> str:
        return self._now.status or "pending"

    @property
    def is_described(self) -> bool:
        """A call is announced while the model still writes it."""
        has_place = self._now.kind != "execute" and self._now.locations
        return self.status != "pending" or bool(self._command or self._changes or has_place)

    @property
    def name(self) -> str:
        now = self._now
        if now.kind == "execute":
            return "bash"
        if now.kind in (*_OF_A_FILE, "move", "search", "fetch"):
            return now.kind
        return one_line(now.name or str(_at(now.meta, "claudeCode", "toolName") or "tool"), 80)

    @property
    def subject(self) -> str:
        paths = ", ".join(self._paths) if self._now.kind in _OF_A_FILE else ""
        return self._command or paths or self._now.title or ""

    @property
    def in_full(self) -> str:
        """All that the user would be approving, but for the diff."""
        now = self._now
        if (now.kind == "execute" and (self._command or not now.raw_input)) or self._changes:
            return self.subject
        given = json.dumps(now.raw_input, ensure_ascii=False, indent=1) if now.raw_input else ""
        details = (self._words or given) if now.kind == "switch_mode" else (given or self._words)
        return f"{self.subject}\n{details}".strip()

    @property
    def remarks(self) -> str:
        """What the agent says about a command, such as where it runs and why."""
        title = self._now.title or ""
        said = (title if title not in self.subject and self.subject not in title else "", self._words)
        return one_line(revealed(" ".join(said))) if self._now.kind == "execute" else ""

    @property
    def output(self) -> str:
        raw = self._now.raw_output
        parts = (self._printed, self._words, raw, _at(raw, "formatted_output"), _at(raw, "output"))
        text = next((part for part in parts if part and isinstance(part, str)), "")
        if self._now.kind == "execute" and text.startswith("```") and text.rstrip().endswith("```"):
            text = text.partition("\n")[2].rstrip().removesuffix("```")
        return clipped(text, _LONGEST_OUTPUT)

    def diffs(self) -> dict[str, str]:
        """By path. A file's changes may come as several pieces of it."""
        found: dict[str, str] = {}
        for change in self._changes:
            name, old = self._shown(change.path or ""), change.old_text
            is_piece = not (old or "").endswith("\n") and not (change.new_text or "").endswith("\n")
            before, after = (
                f"{text}\n" if text and is_piece else text or "" for text in (old, change.new_text)
            )
            diff = unified_diff(name, None if old is None else before.encode(), after.encode())
            found[name] = found[name] + diff.split("\n", 2)[2] if name in found else diff
        return found

    def part(self) -> ToolCall:
        given = self._now.raw_input if isinstance(self._now.raw_input, dict) else {}
        arguments = {key: _bounded(value) for key, value in given.items()}
        kind = self._now.kind
        return ToolCall(
            self.id, self.name, arguments, about=self.subject, kind="shell" if kind == "execute" else "other"
        )

    def ending(self) -> list[ev.StoredEvent]:
        """A result holds one file's diff, so each further file gets a call of its own."""
        has_failed = self.status == "failed"
        (path, diff), *more = ({} if has_failed else self.diffs()).items() or [(None, None)]
        if path is None and self._now.kind in _OF_A_FILE:
            path = next(iter(self._paths), None)
        is_error, subject = has_failed or bool(self._exit_code), path if more and path else self.subject
        elapsed_ms = round((time.monotonic() - self._since) * 1000)
        events: list[ev.StoredEvent] = [
            ev.ToolResult(
                self.id, self.name, self.output, is_error, subject, path, diff, self._exit_code, elapsed_ms
            )
        ]
        for number, (other, its_diff) in enumerate(more, 2):
            call = ToolCall(f"{self.id}.{number}", "edit", {}, about=other, kind="other")
            events += [
                ev.AssistantMessage((call,), stop_reason="tool_calls"),
                ev.ToolResult(call.id, call.name, "", False, other or "", other, its_diff),
            ]
        return events

    @property
    def _command(self) -> str:
        command = _at(self._now.raw_input, "command") if self._now.kind == "execute" else None
        return shlex.join(map(str, command)) if isinstance(command, list) else str(command or "")

    @property
    def _words(self) -> str:
        return "\n".join(filter(None, (each.words for each in self._now.content or ())))

    @property
    def _paths(self) -> list[str]:
        named = [each.path for each in self._changes] or [each.path for each in self._now.locations or ()]
        return list(dict.fromkeys(self._shown(path) for path in named if path))

    def _shown(self, path: str) -> str:
        return shown(self._root, Path(path))


def _at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _bounded(value: Any) -> Any:
    """A pending call is saved with the session's state."""
    text = value if isinstance(value, str) else json.dumps(value)
    return value if len(text) <= _LONGEST_ARGUMENT else clipped(text, _LONGEST_ARGUMENT)
