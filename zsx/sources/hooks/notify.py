"""`zsx hooks notify AGENT FOLDER`, the command that the hooks run. The agent waits for it, so it imports little."""

import json
import os
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from zsx.sources.signals import Request, update_requests

_MAX_INPUT_BYTES = 16 << 20  # a request to write a file holds the file
_MAX_TEXT = 2000
_SUBJECT_FIELDS = ("command", "file_path", "filePath", "path", "url", "description")

Change = Callable[[list[Request]], list[Request]]
Fields = dict[str, Any]


def notify(arguments: Sequence[str]) -> None:
    """Silent whatever happens: agents take a hook's output and exit status for its verdict."""
    with suppress(Exception):
        agent, folder = arguments
        data = sys.stdin.buffer.read(_MAX_INPUT_BYTES)
        while sys.stdin.buffer.read(1 << 16):  # Codex reports a hook that leaves its input unread
            pass
        session, change = _READERS[agent](json.loads(data.decode("utf-8-sig", "replace")))
        if session and change:
            update_requests(folder, agent, session, change)


def _codex(event: Fields) -> tuple[str, Change | None]:
    return _text(event, "agent_id", "session_id"), _by_tool_call(event)


def _claude(event: Fields) -> tuple[str, Change | None]:
    return _text(event, "agent_id", "session_id"), _by_tool_call(event)


def _by_tool_call(event: Fields) -> Change | None:
    tool, arguments = _text(event, "tool_name"), event.get("tool_input")
    subject = _text(arguments, *_SUBJECT_FIELDS)
    key = f"{tool} {zlib.crc32(ascii(subject).encode())}"  # a request comes without the call's id
    match event["hook_event_name"]:
        case "PermissionRequest":
            return _opening(_request(key, tool, subject, is_command=tool == "Bash"))
        case "PostToolUse":
            return _closing(key)
        case "Stop" | "Interrupt":
            return _closing_all
    return None


def _gemini(event: Fields) -> tuple[str, Change | None]:
    """It names no call, but runs none of a batch until all are answered, so one request stands for them all."""
    session = _text(event, "session_id")
    if event["hook_event_name"] in ("AfterTool", "AfterAgent"):
        return session, _closing_all
    if event["notification_type"] != "ToolPermission":
        return session, None
    details = event.get("details")
    kind, subject = _text(details, "type"), _text(details, "command", "filePath", "prompt", "title")
    request = _request("", _text(details, "toolName") or kind, subject, is_command=kind == "exec")
    return session, lambda _: [request]


def _opencode(event: Fields) -> tuple[str, Change | None]:
    about = event["properties"]
    session = _text(about, "sessionID")
    match event["type"]:
        case "permission.asked":
            subject = _text(about.get("metadata"), "command", "filepath") or " ".join(about["patterns"])
            return session, _opening(_request(_text(about, "id"), _text(about, "permission"), subject))
        case "question.asked":
            subject = _text(about["questions"][0], "question")
            return session, _opening(_request(_text(about, "id"), "question", subject))
        case "permission.replied" | "question.replied" | "question.rejected":
            return session, _closing(_text(about, "requestID"))
        case "session.idle":
            return session, _closing_all
    return session, None


_READERS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}


def _text(fields: object, *names: str) -> str:
    """The first of these fields that holds text."""
    values = map(fields.get, names) if isinstance(fields, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")


def _request(key: str, tool: str, subject: str, is_command: bool = False) -> Request:
    from zsx.core.text import valid_text

    at = time.time_ns() // 1_000_000
    key, tool, subject = (valid_text(text[:_MAX_TEXT]) for text in (key, tool, subject))
    return Request(key, at, tool, subject, _agent_pid(), is_command)


def _agent_pid() -> int | None:
    """The parent of the shell that runs this command."""
    import psutil

    try:
        return psutil.Process(os.getppid()).ppid()
    except psutil.Error:
        return None


def _opening(request: Request) -> Change:
    return lambda requests: [*_closing(request.key)(requests), request]


def _closing(key: str) -> Change:
    return lambda requests: [request for request in requests if request.key != key]


def _closing_all(_: list[Request]) -> list[Request]:
    return []
