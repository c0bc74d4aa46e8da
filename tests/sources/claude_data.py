"""Rows as Claude Code writes them."""

from datetime import UTC, datetime
from itertools import count

from tests.sources.helpers import write_rows

T = 1_780_000_000_000
A, B = "aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002"
MODEL = "claude-sonnet-4-5"
_numbers = count(1)


def stamp(second):
    return datetime.fromtimestamp(T / 1000 + second, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def row(kind, at=0, **fields):
    common = {"parentUuid": None, "isSidechain": False, "cwd": "/work/x-y", "version": "2.1.358"}
    return common | {"type": kind, "uuid": f"u{next(_numbers)}", "timestamp": stamp(at)} | fields


def user(content, at=0, **fields):
    return row("user", at, message={"role": "user", "content": content}, **fields)


def typed(text, at=0, **fields):
    return user(text, at, promptSource="typed", **fields)


def counts(output=10, input=100, **more):
    return {"input_tokens": input, "output_tokens": output} | more


def assistant(id, block, at=0, *, usage=None, stop=None, model=MODEL, **fields):
    """One block of a response. A string is a text block."""
    block = {"type": "text", "text": block} if isinstance(block, str) else block
    message = {"id": id, "role": "assistant", "model": model, "content": [block], "stop_reason": stop}
    return row("assistant", at, message=message | {"usage": usage or counts()}, **fields)


def answer(id, text="Done.", at=0, **fields):
    return assistant(id, text, at, stop="end_turn", **fields)


def use(id, name, **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def call(id, name, **arguments):
    return assistant(f"m-{id}", use(id, name, **arguments), stop="tool_use")


def result(id, content="ok", at=0, *, failed=False, **outcome):
    block = {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": failed}
    return user([block], at, **({"toolUseResult": outcome} if outcome else {}))


def notification(task, status, summary):
    tags = f"<task-id>{task}</task-id><status>{status}</status><summary>{summary}</summary>"
    return f"<task-notification>{tags}</task-notification>"


def queued(prompt, mode="prompt"):
    return row("attachment", attachment={"type": "queued_command", "prompt": prompt, "commandMode": mode})


def sidechain(rows, **fields):
    """The rows, chained to each other as a subagent's."""
    parents = [None, *(each["uuid"] for each in rows)]
    return [
        each | {"isSidechain": True, "parentUuid": parent} | fields
        for each, parent in zip(rows, parents, strict=False)
    ]


def project_folder(home):
    return home / ".claude/projects/-work-x-y"


def save(home, *rows, session=A, name=None, mode="w"):
    rows = [{"sessionId": session} | each for each in rows]
    return write_rows(project_folder(home) / (name or f"{session}.jsonl"), rows, mode)
