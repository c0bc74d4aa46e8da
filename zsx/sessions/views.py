"""Sessions and events as the JSON that scripts rely on. Keys may be added, never renamed or removed."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import asdict

from zsx.core import events as ev
from zsx.core.fold_subagents import OF_SUBAGENTS, every_subagent
from zsx.core.reviews import Finding, Reviews
from zsx.core.runtime import Job, SessionRuntime, Subagent
from zsx.core.stages import stage_of
from zsx.core.usage import Spend
from zsx.core.values import Image, ToolCall
from zsx.sessions.clashes import Clash
from zsx.sessions.errand_views import hive_view, workflow_view

Json = dict[str, Any]
this_host: str | None = None  # what another machine calls this one, in a command that it runs here


def timestamp(at: int) -> str:
    return datetime.fromtimestamp(at / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def summary(state: SessionRuntime, clashes: Sequence[Clash] = ()) -> Json:
    usage = state.usage
    return {
        "id": state.id,
        "kind": state.kind,
        "agent": state.agent,
        "native_id": state.native_id,
        "host": state.host or this_host,
        "title": state.title,
        "cwd": state.cwd,
        "model": state.model,
        "mode": state.mode if state.kind in ("native", "acp") else None,  # zsx has no say in the others
        "agent_mode": state.driven.mode or None,
        "pane": pane(state),
        "status": state.status,
        "outcome": state.outcome,
        "attention": attention(state),
        "limit": limit(state),
        "worktree": msgspec.to_builtins(state.worktree),
        "parent": state.parent,
        "started_at": timestamp(state.started_at),
        "updated_at": timestamp(state.updated_at),
        "prompts": state.prompts,
        "tool_calls": {
            "main": state.tool_calls,
            "subagent": state.dropped_review_calls
            + sum(each.tool_calls for each in state.subagents.values()),
        },
        "usage": {
            "main": spent(usage.main),
            "subagent": spent(usage.subagent),
            "by_model": _by_model(usage.by_model),
            "by_role": {
                role: spent(spend) | {"by_model": _by_model(usage.by_role[role])}
                for role, spend in usage.roles().items()
            },
            "incomplete": usage.incomplete,
        },
        "conflicts": [{"path": clash.path, "session": clash.other.id} for clash in clashes],
    }


def detail(state: SessionRuntime, records: Iterable[ev.Record], clashes: Sequence[Clash] = ()) -> Json:
    """`records` are the session's events up to `state.seq`."""
    messages, commands, of_subagents = [], [], []
    calls: dict[str, ToolCall] = {}
    results: dict[int, str] = {}
    for record in records:
        if message := _message(record):
            messages.append(message)
        elif isinstance(record.event, OF_SUBAGENTS):
            of_subagents.append(record)
        match record.event:
            case ev.AssistantMessage() as reply:
                calls.update((call.id, call) for call in reply.tool_calls)
            case ev.ToolStarted(call_id) if call_id in calls and calls[call_id].is_shell:
                commands.append(calls[call_id].subject)
            case ev.ToolResult(call_id, subject=command, exit_code=int()) if call_id not in calls:
                commands.append(command)  # another agent's script ran it
            case ev.WorkflowStepUpdated(status="done", result=result):
                results[record.seq] = result
            case ev.HistoryInherited():
                commands.clear()
    return summary(state, clashes) | {
        "seq": state.seq,
        "owner": state.owner,
        "forked_at": state.forked_at or None,
        "superseded_by": state.superseded_by,
        "agent_modes": list(map(asdict, state.driven.modes)),
        "agent_models": list(map(asdict, state.driven.models)),
        "agent_commands": list(map(asdict, state.driven.commands)),
        "effort": state.effort,
        "data": dict(state.data),
        "messages": messages,
        "pending_tools": [
            {
                "id": tool.call.id,
                "name": tool.call.name,
                "arguments": tool.call.arguments,
                "execution": tool.execution,
            }
            for tool in state.pending_tools
        ],
        "requests": [msgspec.to_builtins(item.request) for item in state.requests],
        "queued": [prompt.text for prompt in state.queue],
        "jobs": list(map(job, state.jobs.values())),
        "subagents": list(map(subagent, every_subagent(state, of_subagents))),
        "plan": msgspec.to_builtins(state.plan),
        "lessons": msgspec.to_builtins(state.lessons),
        "reviews": reviews(state.reviews),
        "context": msgspec.to_builtins(state.context),
        "stage": stage_of(state),
        "outcome_detail": state.outcome_detail,
        "ended_reason": state.ended_reason,
        "stop_reason": state.stop_reason,
        "edit_count": state.edit_count,
        "modified_files": list(state.modified_files),
        "commands": commands,
        "warnings": [*state.warnings, *map(str, clashes)],
        "turn_durations_ms": state.turn_durations_ms,
        "subagent_queue": state.subagent_queue,
        "hive": hive_view(state),
        "hive_mind_converged": state.hive_mind_converged,
        "workflow": workflow_view(state, results),
    }


def attention(state: SessionRuntime) -> Json | None:
    wanted = state.attention
    return {"kind": wanted.kind, "reason": wanted.reason, "at": timestamp(wanted.at)} if wanted else None


def pane(state: SessionRuntime) -> Json | None:
    """The latest, open or not."""
    if (it := state.driven.pane) is None:
        return None
    return {
        "backend": it.backend,
        "server": it.server,
        "id": it.id,
        "label": it.label,
        "pid": it.pid,
        "cwd": it.cwd,
        "columns": it.columns,
        "rows": it.rows,
        "command": list(it.command),
        "adopted": it.is_adopted,
        "open": state.open_pane is not None,
        "slice": it.slice or None,
    }


def limit(state: SessionRuntime) -> Json | None:
    if (it := state.held_by) is None:
        return None
    # Rounded up, so that a script which sleeps until then is never early.
    return {"reason": it.reason, "resets_at": timestamp(it.resets_at + 999), "continues": it.continues}


def reviews(it: Reviews) -> Json:
    return {"count": it.count, "consecutive_empty": it.consecutive_empty, "findings": findings(it.findings)}


def findings(them: Iterable[Finding]) -> list[Json]:
    keys = ("id", "file", "line", "severity", "message", "state")
    return [{key: getattr(each, key) for key in keys} for each in them]


def job(it: Job) -> Json:
    return {
        "id": it.id,
        "command": it.command,
        "started_at": timestamp(it.started_at),
        "running": it.running,
        "exit_code": it.exit_code,
        "orphaned": it.orphaned,
    }


def subagent(it: Subagent) -> Json:
    who = {"id": it.id, "name": it.name, "role": it.role, "model": it.model or None, "parent": it.parent}
    return who | {"status": it.status, "usage": spent(it.usage)}


def event(record: ev.Record) -> Json:
    """A transient event has no seq."""
    seq = record.seq if isinstance(record.event, ev.Stored) else None
    return {
        "session": record.session,
        "seq": seq,
        "at": timestamp(record.at),
        **msgspec.to_builtins(record.event),
    }


def spent(spend: Spend) -> Json:
    return {
        "input": spend.input,
        "output": spend.output,
        "cache_read": spend.cache_read,
        "cache_write": spend.cache_write,
        "cost_usd": spend.cost_usd,
    }


def _by_model(spends: dict[str, Spend]) -> Json:
    return {model: spent(spend) for model, spend in spends.items() if spend.calls}


def _image(image: Image) -> Json:
    return {key: getattr(image, key) for key in ("name", "media_type", "width", "height", "digest")}


def _message(record: ev.Record) -> Json | None:
    fields: Json
    match message := record.event:
        case ev.UserMessage():
            fields = {
                "role": "user",
                "text": message.text,
                "attachments": [file.path for file in message.attachments],
                "images": list(map(_image, message.images)),
            }
        case ev.AssistantMessage():
            calls = [
                {"id": call.id, "name": call.name, "arguments": call.arguments} for call in message.tool_calls
            ]
            fields = {
                "role": "assistant",
                "text": message.text,
                "reasoning": message.reasoning,
                "tool_calls": calls,
            }
        case ev.ToolResult():
            fields = {
                "role": "tool",
                "text": message.output,
                "call_id": message.call_id,
                "is_error": message.is_error,
                "halt": message.halt,
            }
            fields |= {"name": message.name, "path": message.path, "diff": message.diff}
            fields["images"] = list(map(_image, message.images))
        case ev.SystemNote():
            fields = {
                "role": "note",
                "text": f"{message.message}\n{message.detail}".strip(),
                "kind": message.kind,
            }
        case ev.Compacted():
            fields = {"role": "note", "text": message.summary, "kind": "compacted"}
        case ev.Decision():
            fields = {"role": "decision", "text": f"{message.summary}\n{message.rationale}".strip()}
        case _:
            return None
    return {"seq": record.seq, **fields}
