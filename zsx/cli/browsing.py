"""`ls`, `show` and `log`."""

import json
from datetime import datetime
from textwrap import indent
from typing import TYPE_CHECKING

import msgspec

from zsx.cli.describing import say_detail, status_words, tool_line, totals
from zsx.cli.hosts.asking import HERE, asking, each_once
from zsx.cli.hosts.choice import chosen
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json, say_table, warn
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.figures import share, short_cost, short_count, short_duration
from zsx.core.projects import project_names, project_of
from zsx.core.runtime import SessionRuntime
from zsx.core.subagent_tree import subagent_tree
from zsx.core.text import clipped, one_line
from zsx.sessions import views
from zsx.sessions.clashes import WINDOW_MS, Clash, find_clashes
from zsx.sessions.host import Sessions
from zsx.store.log import END, now_ms

if TYPE_CHECKING:
    from zsx.sessions.machines.machine import Machine

_Clashes = dict[str, list[Clash]]
_OUTPUT_SHOWN = 1200


def completions(prefix: str) -> list[tuple[str, str]]:
    try:
        with opened() as sessions:
            sessions.is_monitored = True  # a shell cannot wait for a scan
            return [(state.id, state.title) for state in sessions.runtimes() if state.id.startswith(prefix)]
    except ZsxError:
        return []


def list_sessions(hidden_too: bool, as_json: bool) -> None:
    with asking(lambda machine: _listed_there(machine, hidden_too)) as asked:
        with opened() as sessions:
            states = sessions.runtimes(hidden_too=hidden_too)
        clashes = find_clashes(states, now_ms())
        for theirs, their_clashes in asked.answers().values():
            states, clashes = each_once(states, theirs), their_clashes | clashes
            states.sort(key=lambda state: state.updated_at, reverse=True)
        _print_list(states, clashes, as_json, with_hosts=bool(asked))


def _listed_there(machine: "Machine", hidden_too: bool) -> tuple[list[SessionRuntime], _Clashes]:
    from zsx.sessions.machines.command_calls import listing

    states, clashes = machine.call(listing, hidden_too)
    known = {state.id: machine.note(state) for state in states}
    return states, {
        id: [Clash(path, known[it]) for path, it in found if it in known] for id, found in clashes.items()
    }


def _print_list(states: list[SessionRuntime], clashes: _Clashes, as_json: bool, *, with_hosts: bool) -> None:
    now = now_ms()
    if as_json:
        say_json([views.summary(state, clashes.get(state.id, ())) for state in states])
    elif not states:
        note("No sessions yet. Start one with `zsx`, or with `zsx run PROMPT`.")
    else:
        projects = project_names(set(map(project_of, states)))
        rows = [
            (
                state.id[:8],
                *[state.host or HERE] * with_hosts,
                one_line(f"{state.agent}/{state.kind}" if state.is_driven else state.agent, 40),
                status_words(state),
                f"{short_duration(now - state.updated_at)} ago",
                short_count(state.usage.total.total),
                short_cost(state.usage.total, state.usage.incomplete),
                one_line(projects[project_of(state)], 24),
                one_line(state.title, 60),
            )
            for state in states
        ]
        head = (
            "ID",
            *["HOST"] * with_hosts,
            "AGENT",
            "STATUS",
            "UPDATED",
            "TOKENS",
            "COST",
            "PROJECT",
            "TITLE",
        )
        say_table([head, *rows], may_cut=(-2, -1))
        for session, found in clashes.items():
            for path, other in found:
                if session < other.id:
                    warn(f"{session[:8]} and {other.id[:8]} are both editing {one_line(path)}")


def show_session(prefix: str, at: int | None, as_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix), min(at or END, END))
        if at:
            from zsx.sessions.branches.forking import check_position
            from zsx.sessions.branches.timeline import Past

            check_position(state, at)
            state = Past.of(state)
        elif as_json:
            sessions.bring_up_to_date(state)
        clashes = [] if at else _clashes(sessions, state)
        if as_json:
            say_detail(sessions, state, clashes, is_past=bool(at))
            return
        branch = state.worktree.branch if state.worktree else ""
        facts = (
            state.id,
            views.this_host,
            status_words(state),
            state.model,
            *_how_it_runs(state),
            state.cwd,
            branch,
        )
        say(f"{state.title}\n{one_line(' · '.join(filter(None, facts)))}")
        for record in sessions.records(state):
            if text := _message_text(record.event):
                say(f"\n{text}")
        warnings = "".join(f"warning: {one_line(str(clash))}\n" for clash in clashes)
        say(f"\n{_open_items(state)}{warnings}{_by_role(state)}{totals(state)}")
        if later := state.superseded_by:
            note(
                f"This conversation went on in session {later[:8]}, which is listed and counted in its place."
            )


def _how_it_runs(state: SessionRuntime) -> list[str]:
    if state.is_native:
        return [f"{state.mode} mode"]
    facts, pane = [f"{state.agent} {state.native_id or ''}".strip()], state.driven.pane
    if state.is_driven:
        place = f"in {pane.backend} {pane.label or pane.id}" if pane else "in a pane"
        facts += [
            "over ACP" if state.kind == "acp" else place,
            state.driven.mode and f"{state.driven.mode} mode",
        ]
    return facts


def _clashes(sessions: Sessions, state: SessionRuntime) -> list[Clash]:
    now = now_ms()
    if all(now - at >= WINDOW_MS for at in state.modified_files.values()):
        return []
    return find_clashes(sessions.runtimes(since=now - WINDOW_MS), now).get(state.id, [])


def _by_role(state: SessionRuntime) -> str:
    usage = state.usage
    parts = [("main", usage.main)] if usage.by_role else []
    parts += [
        (f"{role} on {model}", it) for role in usage.roles() for model, it in usage.by_role[role].items()
    ]
    return "".join(
        f"usage of {one_line(who)}: {short_count(it.total)} · {short_cost(it)} · {share(it, usage.total)}\n"
        for who, it in parts
    )


def _open_items(state: SessionRuntime) -> str:
    lines = [f"waiting for you: {item.request.in_brief(400)}" for item in state.requests]
    lines += [
        f"pending: {tool.call.name} {one_line(tool.call.subject)} ({tool.execution})"
        for tool in state.pending_tools
    ]
    lines += [f"job {job.id}: {one_line(job.command)}" for job in state.running_jobs]
    lines += [
        f"{twig.lines}subagent {twig.subagent.id}: {twig.subagent.name} ({twig.status})"
        for twig in subagent_tree(state.subagents.values())
    ]
    lines += [f"queued: {one_line(prompt.text)}" for prompt in state.queue]
    return "".join(f"{line}\n" for line in lines)


def _message_text(event: ev.TurnEvent) -> str:
    match event:
        case ev.UserMessage():
            return indent(event.text, "> ", lambda _: True)
        case ev.AssistantMessage():
            return event.text.strip()
        case ev.ToolResult():
            body = event.diff or (clipped(event.output, _OUTPUT_SHOWN) if event.is_error else "")
            return f"{tool_line(event)}\n{indent(body, '    ')}".rstrip()
        case ev.SystemNote():
            return f"[{event.kind}] {event.message}\n{indent(event.detail, '    ')}".rstrip()
        case ev.Decision():
            return f"[decision] {event.summary}\n{indent(event.rationale, '    ')}".rstrip()
        case ev.Compacted():
            return f"[compacted]\n{indent(event.summary, '    ')}"
    return ""


def print_log(prefix: str, follow: bool, as_json: bool) -> None:
    from zsx.sessions import following

    with opened() as sessions:
        session = sessions.runtime(sessions.find(prefix)).id
        if as_json and not follow:
            say_json([views.event(record) for record in sessions.read(session)])
            return
        if not follow:
            records = sessions.read(session)
        else:
            records = chosen.linked.follow(session) if chosen.linked else following.follow(sessions, session)
        for record in records:
            if as_json:
                say_json(views.event(record), indent=None)
            else:
                say(_event_line(record))
        if follow:
            note("The session is gone.")


def _event_line(record: ev.Record) -> str:
    fields = msgspec.to_builtins(record.event)
    kind = fields.pop("type")
    details = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value)
    time = datetime.fromtimestamp(record.at / 1000)
    return f"{record.seq:>5} {time:%H:%M:%S} {kind} {one_line(' '.join(details), 160)}"
