"""Rows as Codex writes them."""

import json
from datetime import UTC, datetime

from tests.sources.helpers import write_rows

T = 1_780_000_000_000
A, B, C = (f"{letter * 8}-0000-4000-8000-000000000000" for letter in "abc")
MODEL = "gpt-5"


def stamp(second):
    return datetime.fromtimestamp(T / 1000 + second, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def row(channel, **payload):
    return {"type": channel, "payload": payload}


def event(type, **fields):
    return row("event_msg", type=type, **fields)


def item(type, **fields):
    return event("item_completed", item={"type": type} | fields)


def response(type, **fields):
    return row("response_item", type=type, **fields)


def message(role, text, *kinds, **fields):
    if kinds:
        fields["internal_chat_message_metadata_passthrough"] = {"content_item_kinds": kinds}
    return response("message", role=role, content=[{"type": "input_text", "text": text}], **fields)


def header(thread=A, **fields):
    return row("session_meta", id=thread, cwd="/work", **fields)


def spawned(thread, parent, **fields):
    return header(thread, session_id=A, parent_thread_id=parent, thread_source="subagent", **fields)


def begin(prompt="Go", turn=None):
    """A turn's start, as current versions log it."""
    return [
        event("task_started", turn_id=turn, model_context_window=1000),
        row("turn_context", cwd="/work", model=MODEL),
        message("user", prompt, "user.text"),
        item("UserMessage", content=[{"type": "text", "text": prompt}]),
    ]


def finish(text="Done."):
    shown = item("AgentMessage", content=[{"type": "Text", "text": text}], phase="final_answer")
    return [shown, message("assistant", text, phase="final_answer"), event("task_complete")]


def call(id, name, **arguments):
    return response(
        "function_call", call_id=id, name=name, arguments=json.dumps(arguments), status="completed"
    )


def custom(id, name, text):
    return response("custom_tool_call", call_id=id, name=name, input=text, status="completed")


def output(id, value):
    return response("function_call_output", call_id=id, output=value)


def script_output(id, *printed, headline="Script completed"):
    texts = (f"{headline}\nWall time 0.1 seconds\nOutput:\n", *printed)
    parts = [{"type": "input_text", "text": text} for text in texts]
    return response("custom_tool_call_output", call_id=id, output=parts)


def ran(id, command, code=0, text="", **fields):
    facts = {"exit_code": code, "aggregated_output": text, "status": "failed" if code else "completed"}
    return item("CommandExecution", id=id, command=["/bin/bash", "-c", command], **facts, **fields)


def record(id, tokens, **fields):
    return row("token_usage_record", response_id=id, usage={"input_tokens": tokens}, **fields)


def counted(total, last=None):
    info = {"total_token_usage": {"input_tokens": total}}
    return event("token_count", info=info | ({"last_token_usage": {"input_tokens": last}} if last else {}))


def timed(rows, start=0.0, step=1.0):
    return [{"timestamp": stamp(start + number * step)} | each for number, each in enumerate(rows)]


def save(home, *rows, thread=A, start=0, folder="sessions/2026/05/28", mode="w"):
    """A row without a time comes a second after the one before it."""
    path = home / ".codex" / folder / f"rollout-2026-05-28T20-26-40-{thread}.jsonl"
    return write_rows(path, timed(rows, start), mode)
