"""`send`, `stop` and `wait`: what the composer and Ctrl+C do, for scripts."""

import sys
from typing import Literal, NamedTuple

from zsx.cli.describing import exit_status, report, say_detail, short_id, status_words, totals
from zsx.cli.hosts.choice import chosen
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError
from zsx.core.figures import plural
from zsx.core.runtime import LATEST_MESSAGES, SessionRuntime
from zsx.core.text import one_line
from zsx.core.values import Effort, Mode
from zsx.sessions import views
from zsx.sessions.following import wait_for_rest
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import MAX_PROMPT_CHARACTERS, check_prompt
from zsx.sessions.refusals import refuse_subagent, refuse_watched
from zsx.sessions.workers.links import STOPPING_PATIENCE_S
from zsx.sessions.workers.locks import is_locked
from zsx.tools.text_files import plain_text

EffortChoice = Effort | Literal["default"]


class Message(NamedTuple):
    text: str | None
    steer: bool
    shell: bool
    model: str | None
    mode: Mode | None
    effort: EffortChoice | None


def read_prompt(argument: str) -> str:
    text = argument
    if argument == "-":
        text = plain_text(sys.stdin.buffer.read(4 * MAX_PROMPT_CHARACTERS + 4)).strip("\n")
    check_prompt(text)
    if chosen.linked:
        chosen.linked.known = "The prompt was not sent."
    return text


def prepare(
    sessions: Sessions, state: SessionRuntime, model: str | None, mode: Mode | None, *, prompts: bool = True
) -> None:
    """Check that the session can take a prompt, and then give it the model and the mode."""
    if not sessions.is_own(state.owner or state.id):
        refuse_watched(state)
    refuse_subagent(state, "Continue")
    if prompts or model:
        sessions.check_ready(state, model or "")
    if mode and (mode != state.mode or state.kind == "acp"):  # it may be in a mode of its agent's own
        sessions.send(state.id, cmd.SetMode(mode)).wait()
    if model and model != state.model:
        sessions.send(state.id, cmd.SetModel(model)).wait()


def set_effort(sessions: Sessions, state: SessionRuntime, choice: EffortChoice | None) -> None:
    effort = None if choice == "default" else choice
    if choice and effort != state.effort:
        sessions.send(state.id, cmd.SetEffort(effort)).wait()


def send_message(prefix: str, message: Message, as_json: bool) -> None:
    does_more = message.steer or message.model or message.mode or message.effort
    if message.text is None and (message.shell or not does_more):
        raise UsageError("There is nothing to send. Give TEXT, or - to read it from stdin.")
    if message.shell and message.steer:
        raise UsageError("--shell runs a command, and --steer hands over prompts. Give one of them.")
    text = None if message.text is None else read_prompt(message.text)
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        if message.steer and text is None and not state.queue and not state.is_watched:
            raise UsageError("Nothing is queued. Give TEXT to steer with.")
        prompts = message.steer or (text is not None and not message.shell)
        prepare(sessions, state, message.model, message.mode, prompts=prompts)
        set_effort(sessions, state, message.effort)
        commands: list[cmd.Command] = [cmd.Steer()] if message.steer else []
        if text is not None:
            commands.insert(0, cmd.RunShell(text) if message.shell else cmd.Prompt(text))
        for command in commands:
            sessions.send(state.id, command).wait()
        is_queued = state.in_turn and prompts and not message.steer
        report("Queued in" if is_queued else "Sent to", after := sessions.runtime(state.id), as_json)
        if after.limit and is_queued:
            note(f"It is {status_words(after)}. --steer tries again now, and --model picks another model.")
        elif state.queue and prompts and not (state.in_turn or message.steer):
            _note_queue(state)


def stop_session(prefix: str, jobs_too: bool, queue_too: bool, as_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        if not sessions.is_own(state.owner or state.id):
            refuse_watched(state)
        for prompt in state.queue if queue_too else ():
            sessions.send(state.id, cmd.Unqueue(prompt.id)).wait()
        if state.owner:
            sessions.send(state.owner, cmd.StopSubagent(state.id)).wait()
        elif jobs_too:
            sessions.shut_down([state.id])
        else:
            sessions.send(state.id, cmd.Interrupt()).wait()
        if not wait_for_rest(sessions, state.id, STOPPING_PATIENCE_S, until_turn_ends=True):
            raise ZsxError(f"It has not stopped yet. `zsx stop {short_id(state)} --jobs` ends its worker.")
        after = sessions.runtime(state.id)
        had_more = jobs_too and (state.running_jobs or state.open_pane)
        was_running = state.in_turn or state.own_work.active_subagents or had_more
        report("Stopped" if was_running else "No turn was running in", after, as_json)
        if after.queue:
            _note_queue(after)
        if after.running_jobs:
            note("Its jobs go on. `zsx jobs` lists them, and --jobs ends them too.")


def _note_queue(state: SessionRuntime) -> None:
    id, count = short_id(state), plural(len(state.queue), "queued prompt")
    note(
        f"Held back: {count}. `zsx send {id} --steer` runs the queue, and `zsx stop {id} --queued` drops it."
    )


def stop_everything(as_json: bool) -> None:
    with opened() as sessions:
        own = sessions.own_runtimes()
        running = [state.id for state in own if state.needs_worker or state.orphans or state.open_pane]
        staying = [state.id for state in own if is_locked(sessions.folders, state.id)]  # for MCP servers
        sessions.shut_down({*running, *staying})
        states = list(map(sessions.runtime, running))
    if as_json:
        say_json(list(map(views.summary, states)))
        return
    for state in states:
        report("Stopped", state, as_json)
    if not states:
        note("Nothing was running.")


def wait_for_session(prefix: str, timeout_s: float | None, as_json: bool) -> int:
    if timeout_s is not None and not 0 <= timeout_s < 1e9:
        raise UsageError("--timeout must be a number of seconds, 0 or more.")
    with opened() as sessions:
        session = sessions.find(prefix)
        if chosen.linked:
            has_rested = chosen.linked.wait_for_rest(session, timeout_s)
        else:
            has_rested = wait_for_rest(sessions, session, timeout_s)
        state = sessions.runtime(session)
        if as_json:
            say_detail(sessions, state)
        elif has_rested and not state.in_turn and (reply := _last_reply(sessions, state)):
            say(reply)
    if not has_rested:
        note(f"It is still working after {timeout_s:g} s.")
        return 3
    if wanted := state.attention:
        note(f"It needs you, as `zsx inbox` shows: {one_line(wanted.reason)}")
    elif (limit := state.limit) and limit.continues:
        note(f"It is {status_words(state)}, and then goes on by itself. {one_line(limit.reason)}")
    elif state.outcome_detail:
        note(state.outcome_detail)
    note(f"session {session} · {totals(state)}")
    return exit_status(state)


def _last_reply(sessions: Sessions, state: SessionRuntime) -> str:
    """Of the last prompt."""
    for record in reversed(sessions.messages_before(state.id, state.seq + 1, LATEST_MESSAGES)):
        if isinstance(record.event, ev.UserMessage):
            break
        if isinstance(record.event, ev.AssistantMessage) and record.event.text.strip():
            return record.event.text.strip()
    return ""
