"""`zsx hooks notify AGENT FOLDER`, the command that the hooks run. The agent waits for it, so it imports little."""

import json
import os
import re
import signal
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from zsx.sources.signals import Change, Request, update_requests

_MAX_INPUT_BYTES = 16 << 20  # a request to write a file holds the file
_MAX_TEXT = 2000
_PATIENCE_S = 2  # for a lock whose holder was suspended, or a disk that hangs
_SUBJECT_FIELDS = ("command", "path", "url")
_PATCHED_FILE = r"(?m)^\*\*\* \w+ File: (.+)"
_CLAUDE_SHELL = "shell-snapshots/snapshot"  # each of its shell commands begins by sourcing such a file
_NO_NEWS = (
    "PostToolUse",
    "AfterTool",
    "Interrupt",
    "permission.replied",
    "question.replied",
    "question.rejected",
)

Fields = dict[str, Any]


def notify(arguments: Sequence[str], announce: Callable[[str, str, str], object]) -> None:
    """Silent whatever happens: agents take a hook's output and exit status for its verdict.

    `announce` gets the folder, the agent and its session when that asks something or ends a turn.
    """
    with suppress(Exception):
        agent, folder = arguments
        data = sys.stdin.buffer.read(_MAX_INPUT_BYTES)
        while sys.stdin.buffer.read(1 << 16):  # Codex reports a hook that leaves its input unread
            pass
        event = json.loads(data.decode("utf-8-sig", "replace"))
        session, change = _READERS[agent](event)
        if session and change:
            signal.signal(signal.SIGALRM, _give_up)
            signal.alarm(_PATIENCE_S)
            try:
                update_requests(folder, agent, session, change)
                if _text(event, "hook_event_name", "type") not in _NO_NEWS:
                    announce(folder, agent, session)
            finally:
                signal.alarm(0)


def _give_up(*_: object) -> NoReturn:
    raise SystemExit


def _codex(event: Fields) -> tuple[str, Change | None]:
    thread = _text(event, "agent_id", "session_id")
    tool, subject = _text(event, "tool_name"), _text(event.get("tool_input"), *_SUBJECT_FIELDS)
    key = str(zlib.crc32(ascii((tool, subject)).encode()))  # a request comes without its call's id
    match event["hook_event_name"], tool:
        case "PermissionRequest", "Bash":
            return thread, _opening(_request(key, "bash", subject, command=subject))
        case "PermissionRequest", "apply_patch":
            return thread, _opening(_request(key, "edit", ", ".join(re.findall(_PATCHED_FILE, subject))))
        case "PermissionRequest", _:
            return thread, _opening(_request(key, tool, subject))
        case "PostToolUse", _:
            return thread, _closing(key)
        case "Stop" | "Interrupt", _:
            return thread, _closing_all
    return thread, None


def _claude(event: Fields) -> tuple[str, Change | None]:
    """A notification names neither the call nor the subagent, and in older versions not its own type."""
    session = _text(event, "session_id")
    if event["hook_event_name"] in ("PostToolUse", "Stop"):
        return session, _closing_all
    if "permission" not in _text(event, "notification_type", "message"):
        return session, None
    request = _request("", "", "", command=_CLAUDE_SHELL)
    return session, lambda _: [request]


def _gemini(event: Fields) -> tuple[str, Change | None]:
    """It names no call, but runs none of a batch until all are answered, so one request stands for them all."""
    session, details = _text(event, "session_id"), event.get("details")
    if event["hook_event_name"] in ("AfterTool", "AfterAgent"):
        return session, _closing_all
    if event["notification_type"] != "ToolPermission":
        return session, None
    command = _text(details, "command")
    tool = "bash" if command else _text(details, "toolName", "type")
    request = _request("", tool, command or _text(details, "filePath", "prompt"), command)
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


def _request(key: str, tool: str, subject: str, command: str = "") -> Request:
    import psutil

    from zsx.core.text import valid_text

    if len(command) > _MAX_TEXT:  # it is looked for word by word
        command = command[:_MAX_TEXT].rpartition(" ")[0]
    at = time.time_ns() // 1_000_000
    key, tool, subject, command = (valid_text(text[:_MAX_TEXT]) for text in (key, tool, subject, command))
    agent_pid = psutil.Process(os.getppid()).ppid()  # the parent of the shell that runs this command
    return Request(key, at, tool, subject, agent_pid, command)


def _opening(request: Request) -> Change:
    return lambda requests: [*_closing(request.key)(requests), request]


def _closing(key: str) -> Change:
    return lambda requests: [request for request in requests if request.key != key]


def _closing_all(_: list[Request]) -> list[Request]:
    return []
