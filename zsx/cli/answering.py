"""`inbox` and `answer`."""

from textwrap import indent
from typing import TYPE_CHECKING

import msgspec

from zsx.cli.attending import CHOICES, request_text
from zsx.cli.describing import short_id
from zsx.cli.hosts.asking import asking, each_once
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json
from zsx.core import commands as cmd
from zsx.core.errors import Refusal, UsageError
from zsx.core.figures import short_duration
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line, revealed
from zsx.core.values import Request
from zsx.sessions import views
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import check_prompt
from zsx.sessions.notices.due import KIND_WORDS
from zsx.sessions.overview import Calling, Waiting, open_calls, open_requests
from zsx.sessions.refusals import refuse_driven
from zsx.store.log import now_ms

if TYPE_CHECKING:
    from zsx.sessions.machines.machine import Machine

_DENIALS = ("deny", "no", "n")
_DONE = {"allow": "Allowed", "always": "Allowed from now on", "deny": "Denied", "reply": "Answered"}


def print_inbox(as_json: bool) -> None:
    with asking(_waiting_there) as asked:
        with opened() as sessions:
            states = sessions.runtimes()
        _print_inbox(each_once(states, *asked.answers().values()), as_json)


def _waiting_there(machine: "Machine") -> list[SessionRuntime]:
    from zsx.sessions.machines.command_calls import wanting_attention

    return list(map(machine.note, machine.call(wanting_attention)))


def _print_inbox(states: list[SessionRuntime], as_json: bool) -> None:
    waiting, calls = open_requests(states), open_calls(states)
    if as_json:
        say_json(list(map(_view, waiting)))
    elif not waiting and not calls:
        note("Nothing is waiting for you.")
    else:
        say("\n\n".join((*map(_text, waiting), *map(_call_text, calls))))


def answer_request(prefix: str, words: list[str], save: bool, as_json: bool) -> None:
    with opened() as sessions:
        waiting = _find(sessions, prefix)
        request = waiting.item.request
        answer = _answer(request, words)
        if save and answer.choice != "always":
            raise UsageError("--save keeps the rule of an `always`. Answer `always`, or leave it out.")
        if save:
            refuse_driven(waiting.session, "save an “always” of it")
        sessions.send(waiting.session.id, answer).wait()
        if save:
            from zsx.config.saving import save_allow_rules

            save_allow_rules(sessions.folders.config_file, request.always)
    if as_json:
        say_json(_view(waiting) | {"choice": answer.choice, "text": answer.text})
        return
    what = ", ".join(request.always) if answer.choice == "always" else request.subject
    say(f"{_DONE[answer.choice]}: {one_line(what)}" + (f"\n> {one_line(answer.text)}" if answer.text else ""))


def _find(sessions: Sessions, prefix: str) -> Waiting:
    own = open_requests(sessions.own_runtimes())
    matches = [each for each in own if prefix and each.item.request.id.startswith(prefix)]
    if not matches:
        state = _session(sessions, prefix)
        if state.is_watched:
            raise UsageError(
                f"zsx only watches this {state.agent} session. Answer in {state.agent}'s own terminal."
            )
        matches = [each for each in own if state.id in (each.session.id, each.item.request.subagent)]
        if not matches:
            raise Refusal(
                f"Session {state.id[:8]} has no open request. `zsx inbox` lists those that there are."
            )
    if len(matches) > 1:
        ids = ", ".join(each.item.request.id for each in matches[:5])
        raise UsageError(f"That could be {len(matches)} requests: {ids}. Give the id of one.")
    return matches[0]


def _session(sessions: Sessions, prefix: str) -> SessionRuntime:
    for each in open_requests(sessions.runtimes()) if not sessions.log.ids_starting_with(prefix) else ():
        if each.item.request.id == prefix:
            return each.session
    if prefix.startswith("r") and not sessions.watched.ids_starting_with(prefix):
        raise Refusal(
            f'No open request has the id "{one_line(prefix, 40)}". It may have been answered elsewhere.'
        )
    return sessions.runtime(sessions.find(prefix))


def _answer(request: Request, words: list[str]) -> cmd.Answer:
    text, first = " ".join(words).strip(), words[0].lower()
    if not text:
        raise UsageError("The answer is empty. Give allow, always, deny, or some text.")
    check_prompt(text)
    if request.kind == "question":
        if text == "deny" and text not in request.options:
            return cmd.Answer(request.id, "deny")
        return cmd.Answer(request.id, "reply", request.meant_by(text))
    if first in _DENIALS:
        return cmd.Answer(request.id, "deny", " ".join(words[1:]).strip())
    choice = CHOICES.get(text.lower(), "deny")
    if choice == "always" and not request.always:
        raise UsageError("No rule could cover this call, so it can only be allowed once. Answer `allow`.")
    return cmd.Answer(request.id, choice, text if choice == "deny" else "")


def _view(waiting: Waiting) -> views.Json:
    state, item = waiting
    about: views.Json = {"session": state.id, "title": state.title, "agent": state.agent, "cwd": state.cwd}
    about["host"] = state.host or views.this_host
    since = {"since": views.timestamp(item.since), "answerable": not state.is_watched}
    return {**msgspec.to_builtins(item.request), **about, **since}


def _call_text(calling: Calling) -> str:
    state, raised = calling
    age, session = short_duration(now_ms() - raised.at), short_id(state)
    how = f"Write to it in {state.agent}" if state.is_watched else f"Reply with `zsx send {session}`"
    lines = [
        revealed(raised.reason),
        f"{how}, or dismiss it with `zsx attention --clear --session {session}`.",
    ]
    head = f"The agent {KIND_WORDS[raised.kind]} · {age} · session {session} · {one_line(state.title, 60)}"
    return head + "\n" + indent("\n".join(lines), "    ")


def _text(waiting: Waiting) -> str:
    state, item = waiting
    request = item.request
    age = short_duration(now_ms() - item.since)
    name = f"in {state.agent}" if state.is_watched else request.id
    lines = [request_text(request)]
    if request.always:
        lines.append(f"“always” allows: {revealed(', '.join(request.always))}")
    head = f"{name} · {request.kind} · {age} · session {short_id(state)} · {one_line(state.title, 60)}"
    return head + "\n" + indent("\n".join(lines), "    ")
