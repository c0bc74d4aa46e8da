"""Working out what a rewind would do. Nothing here changes anything, and all of it blocks."""

from collections.abc import Iterable

from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.errands import HiveErrand, as_typed
from zsx.core.errors import Refusal, UsageError
from zsx.core.figures import plural
from zsx.core.file_history import FILE_EVENTS, FileHistory
from zsx.core.hive_events import HiveStarted
from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.refusals import refuse_driven, refuse_subagent
from zsx.sessions.rewinding.files import changed_names, plan_files
from zsx.sessions.rewinding.values import Aim, Files, Prompt, Rewind, What
from zsx.store.checkpoints import load_runtime
from zsx.store.log import END, Log

NO_PROMPT = "The conversation has no prompt, so there is nothing to go back to."
NO_REWIND = "The session has not been rewound, so there is nothing to undo."
_OF_COMMANDS = (ev.ToolStarted, ev.ToolResult, ev.JobStarted, ev.SubagentUpdated)


def rewindable(sessions: Sessions, session: str) -> SessionRuntime:
    require_rewindable(state := sessions.runtime(session))
    return state


def require_rewindable(state: SessionRuntime) -> None:
    if state.is_watched:
        raise UsageError(
            f"zsx only watches this {state.agent} session, so it cannot rewind it."
            f" Go on from an earlier point in a fork: `zsx fork {state.id[:8]} --at SEQ`."
        )
    refuse_driven(state, "rewind it")
    refuse_subagent(state, "Rewind")


def is_at_work(state: SessionRuntime) -> bool:
    """A review does not count: a rewind stops it."""
    return state.in_turn or bool(state.helpers)


def prompts_of(log: Log, state: SessionRuntime) -> list[Prompt]:
    prompts: list[Prompt] = []
    turn_began = 0
    for record in log.read_kept(state, only=(ev.TurnStarted, ev.UserMessage, HiveStarted)):
        if isinstance(record.event, ev.UserMessage):
            before = record.seq - 1 - (0 < turn_began == record.seq - 1)
            prompts.append(Prompt(len(prompts) + 1, record.seq, before, record.at, record.event.text))
        elif isinstance(record.event, HiveStarted):
            prompts[-1:] = [replace(each, text=as_typed(each.text, HiveErrand())) for each in prompts[-1:]]
        else:
            turn_began = record.seq
    return prompts


def plan_rewind(sessions: Sessions, session: str, number: int, what: What = "conversation") -> Rewind:
    """To just before prompt `number`."""
    state = rewindable(sessions, session)
    prompts = prompts_of(sessions.log, state)
    if not prompts:
        raise UsageError(NO_PROMPT)
    if not 1 <= number <= len(prompts):
        raise UsageError(
            f"The conversation has {plural(len(prompts), 'prompt')}, numbered from 1."
            f" `zsx rewind {session[:8]}` lists them."
        )
    prompt = prompts[number - 1]
    aim = Aim(None if what == "files" else prompt.to, None if what == "conversation" else prompt.to)
    return planned(sessions.log, state, aim, prompt, prompts)


def plan_undo(sessions: Sessions, session: str) -> Rewind:
    """To just before the last rewind, in all that it rewound. An undo is one too, so a second is a redo."""
    state = rewindable(sessions, session)
    aim = before_last_rewind(sessions.log, state)
    if aim is None:
        raise Refusal(NO_REWIND)
    return planned(sessions.log, state, aim, None, prompts_of(sessions.log, state))


def planned(
    log: Log, state: SessionRuntime, aim: Aim, prompt: Prompt | None, prompts: list[Prompt]
) -> Rewind:
    if aim.conversation is None:
        kept = prompts
    elif prompt:
        kept = prompts[: prompt.number - 1]
    else:
        kept = prompts_of(log, load_runtime(log, state.id, aim.conversation))
    leaving, returning = _without(prompts, kept), _without(kept, prompts)
    if aim.files is None:
        history = FileHistory(log.read(state.id, aim.conversation or 0, state.seq, FILE_EVENTS))
        return Rewind(state.id, aim, prompt, leaving, returning, Files(), [], changed_names(state, history))
    files = plan_files(log, state, aim.files)
    commands = list(dict.fromkeys(_commands(log, state.id, aim.files, set())))
    return Rewind(state.id, aim, prompt, leaving, returning, files, commands, [])


def _without(prompts: list[Prompt], others: list[Prompt]) -> list[Prompt]:
    seqs = {prompt.seq for prompt in others}
    return [prompt for prompt in prompts if prompt.seq not in seqs]


def before_last_rewind(log: Log, state: SessionRuntime) -> Aim | None:
    """A rewind's writes come before its Rewound. Those of one that was cut short have none, or the next one's."""
    aim, began, is_cut_short = None, None, False
    for record in log.read(
        state.id, state.forked_at, state.seq, (ev.FileChanged, ev.Rewound, ev.TurnStarted)
    ):
        before = record.seq - 1
        match event := record.event:
            case ev.Rewound():
                files = None if event.files_to is None else began or before
                aim = Aim(None if event.files_only else before, files, "undo")
                began, is_cut_short = None, False
            case ev.FileChanged(by="rewind" | "undo"):
                began = began or before
                if event.by == "rewind" and not is_cut_short:
                    aim, is_cut_short = Aim(None, began, "undo"), True
            case _:
                began, is_cut_short = None, False
    return aim


def _commands(log: Log, stream: str, after: int, seen: set[str]) -> Iterable[str]:
    """Those of its subagents too, and the user's own."""
    started = set()
    for record in log.read(stream, after, END, _OF_COMMANDS):
        match event := record.event:
            case ev.ToolStarted():
                started.add(event.call_id)
            case ev.JobStarted():
                yield event.command
            case ev.ToolResult() if event.call_id in started or event.exit_code is not None:
                if event.name.startswith("mcp__"):
                    yield f"{event.name} {event.subject}".strip()
                elif event.name == "bash" or event.exit_code is not None:
                    yield event.subject
            case ev.SubagentUpdated() if event.id not in seen:
                seen.add(event.id)
                yield from _commands(log, event.id, 0, seen)
