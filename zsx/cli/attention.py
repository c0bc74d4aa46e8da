"""`attention`."""

import os
import sys
from functools import partial

from zsx.agent.configuration import settings_near
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json, write
from zsx.config.folders import Folders
from zsx.config.settings import Notify
from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import MAX_REASON
from zsx.core.text import terminal_safe
from zsx.core.values import AttentionKind
from zsx.sessions import views
from zsx.sessions.host import Sessions
from zsx.sessions.notices.channels import Write, reach, send
from zsx.sessions.notices.claims import Claims
from zsx.sessions.notices.courier import dispatch
from zsx.sessions.notices.due import KIND_WORDS, Notice
from zsx.sessions.twins.finding import row_of
from zsx.store.log import now_ms

# What each agent sets for the commands that it runs.
_AGENT_VARIABLES = {"CLAUDE_CODE_SESSION_ID": "claude", "CODEX_THREAD_ID": "codex", "PI_SESSION_ID": "pi"}


def call_for_attention(
    prefix: str | None, kind: AttentionKind | None, reason: str, clear: bool, as_json: bool
) -> None:
    event = _event(kind, reason, clear)
    with opened() as sessions:
        state = sessions.runtime(calling_session(sessions) if prefix is None else sessions.find(prefix))
        sessions.set_attention(session := state.owner or state.id, event)
        state = sessions.runtime(session)
        if not clear:
            dispatch(sessions.folders, session)
    if as_json:
        say_json(views.summary(state))
    elif kind:
        say(f"Session {session[:8]} {KIND_WORDS[kind]}. It shows so until the user's next message.")
    else:
        say(f"Session {session[:8]} no longer asks for attention.")


def _event(kind: AttentionKind | None, reason: str, clear: bool) -> ev.AttentionRaised | ev.AttentionCleared:
    if clear:
        if kind or reason:
            raise UsageError("--clear takes no kind and no reason. Leave them out.")
        return ev.AttentionCleared()
    if kind is None:
        raise UsageError(f"Say what kind of attention is needed: --kind {'|'.join(KIND_WORDS)}.")
    if len(reason := reason.strip()) > MAX_REASON:
        raise UsageError(
            f"The reason has {len(reason):,} characters, and the limit is {MAX_REASON}. Shorten it."
        )
    if not (reason := terminal_safe(reason).strip()):
        raise UsageError("The reason is empty. Say what is needed from the user.")
    return ev.AttentionRaised(kind, reason)


def calling_session(sessions: Sessions) -> str:
    from zsx.sources.scribe import session_id

    if own := os.environ.get("ZSX_SESSION"):
        return sessions.find(own)
    ids = [session_id(agent, id) for name, agent in _AGENT_VARIABLES.items() if (id := os.environ.get(name))]
    if ids:
        sessions.refresh()
    # An agent that another one has started inherits that one's variable too.
    if states := [state for id in ids if (state := sessions.watched.runtime(id))]:
        return row_of(sessions, max(states, key=lambda state: state.started_at).id)
    raise UsageError("This command was not run by a session that zsx knows. Name one with --session ID.")


def send_sample(as_json: bool) -> None:
    folders = Folders.from_environment()
    settings = settings_near(folders)
    Claims(folders).failure(forget=True)
    used = channels_in_use(settings.notify)
    sample = Notice("", "test", now_ms(), "This is how a notification looks.")
    problems = send(sample, settings, _terminal())
    if as_json:
        say_json({"channels": used, "problems": problems})
    elif used:
        say(f"Sent by: {', '.join(used)}.")
    else:
        note("No channel reaches you from here. Run this in a terminal, or set notify.command.")
    if problems:
        raise ZsxError(" ".join(problem.partition(" Try it with")[0] for problem in problems))


def channels_in_use(notify: Notify) -> list[str]:
    route, to_user = reach(notify, terminal := _terminal())
    channels = {"bell": notify.bell and (terminal or to_user), route: route != "off"}
    return [name for name, is_on in (channels | {"command": notify.command.strip()}).items() if is_on]


def _terminal() -> Write | None:
    return partial(write, sys.stderr, encoding="utf-8") if sys.stderr.isatty() else None
