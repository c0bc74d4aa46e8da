"""From a thread to its session: stored messages become commands, in order."""

from contextlib import suppress
from pathlib import Path

import msgspec

from zsx.agent.system_prompt import IN_CHAT
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.driven import NATIVE
from zsx.core.errors import Refusal, UsageError, ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.remote.chat.context import Context
from zsx.remote.chat.service import Card, Incoming
from zsx.sessions.inputs import check_prompt, project_folder
from zsx.sessions.panes import start_pane
from zsx.store.chats import Thread
from zsx.store.database import StoreError


class Received(msgspec.Struct):
    message: Incoming
    at: int
    answers: str = ""  # the question that it was taken to answer, so that a restart makes no prompt of it


def take_in(context: Context, thread_id: int) -> None:
    for prompt, body in context.chats.unhandled(thread_id):
        received, thread = msgspec.json.decode(body, type=Received), context.chats.thread(thread_id)
        try:
            response = _handle(context, thread, prompt, received)
        except StoreError:
            raise
        except ZsxError as error:
            context.report(str(error))
            response = context.cards.alert("not_taken", str(error), "bad")
        if response:
            context.remark(thread, response, prompt, received.message.id)
        context.chats.revise(prompt, None)


def _handle(context: Context, thread: Thread, prompt: str, received: Received) -> Card | None:
    sessions, cards, text = context.sessions, context.cards, received.message.text
    if text is None:
        return cards.note("text_only")
    state = sessions.runtime(thread.session) if thread.session and sessions.is_own(thread.session) else None
    if (word := text.lower()) in ("", "/help"):
        return cards.note("commands")
    if word in ("/stop", "/go", "/new", "/status"):
        return _obey(context, thread, state, word) if state else cards.note("no_session")
    check_prompt(text)
    if not (state and _answered(context, state, prompt, received, text)):
        session = state.id if state else _start(context, thread)
        sessions.send(session, cmd.Prompt(text, id=prompt)).wait()
    return None


def _obey(context: Context, thread: Thread, state: SessionRuntime, command: str) -> Card | None:
    sessions, cards = context.sessions, context.cards
    match command:
        case "/stop" if state.in_turn or state.active_subagents:
            sessions.send(state.id, cmd.Interrupt()).wait()
        case "/stop":
            return cards.note("nothing_runs")
        case "/go" if state.queue:
            sessions.send(state.id, cmd.Steer()).wait()
        case "/go":
            return cards.note("nothing_queued")
        case "/new":
            context.chats.bind(thread.id, None)
            sessions.archive(state.id, "its thread began a new session")
            return cards.note("renewed")
        case _:
            return cards.status(state, context.screen(state))
    return None


def _answered(context: Context, state: SessionRuntime, prompt: str, received: Received, text: str) -> bool:
    """Whether the message is the answer to a question that was open when it came."""
    if received.answers and all(each.request.id != received.answers for each in state.requests):
        return True
    for each in state.requests:
        if (question := each.request).kind == "question" and each.since <= received.at:
            received.answers = question.id
            context.chats.revise(prompt, msgspec.json.encode(received))
            with suppress(Refusal):  # it was answered elsewhere just now
                context.sessions.send(
                    state.id, cmd.Answer(question.id, "reply", question.meant_by(text))
                ).wait()
                return True
    return False


def _start(context: Context, thread: Thread) -> str:
    sessions, wanted = context.sessions, context.settings
    folder = project_folder(Path(wanted.folder))
    if wanted.pane:
        session, told = start_pane(sessions, wanted.pane, folder), ""
    else:
        settings = sessions.settings(folder)
        agent = wanted.agent or settings.agent
        if agent == NATIVE and not settings.model:
            raise UsageError(
                "No model is set. Run `zsx config set model PROVIDER/MODEL` where the bridge runs."
            )
        session = sessions.create(folder, (settings.model or "") * (agent == NATIVE), "ask", agent=agent)
        told = "" if agent == NATIVE else IN_CHAT  # zsx's own has it in its system prompt
    title = f"This session is a thread in {context.service.name}."
    sessions.log.append(session, [ev.SystemNote("chat", title, told, for_model=bool(told))])
    context.chats.bind(thread.id, session)
    return session
