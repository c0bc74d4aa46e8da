"""Sessions written straight to the log, for tests that need no worker."""

from zsx.core import events as ev
from zsx.core.gaps import after_rewind
from zsx.core.usage import Tokens
from zsx.core.values import Text
from zsx.store.journal import new_id

MODEL = "local/mock"


def usage(tokens=1000, cents=1):
    return ev.UsageRecorded(MODEL, Tokens(tokens, 0), cents * 10**8, context_window=200_000, request=new_id())


def turn(prompt, reply=None):
    reply = ev.AssistantMessage((Text(reply or f"Answer to {prompt}."),))
    opening = [ev.TurnStarted(), ev.UserMessage(prompt), ev.StepStarted(1)]
    return [*opening, reply, usage(), ev.TurnEnded("success")]


def talk(sessions, session, *prompts):
    sessions.log.append(session, [event for prompt in prompts for event in turn(prompt)])
    return session


def begin(sessions, cwd, *prompts):
    sessions.log.append(session := new_id(), [ev.SessionStarted(str(cwd), MODEL)])
    return talk(sessions, session, *prompts) if prompts else session


def prompts(sessions, session):
    """Seqs by text, of the conversation as it stands."""
    records = sessions.records(sessions.runtime(session))
    return {each.event.text: each.seq for each in records if isinstance(each.event, ev.UserMessage)}


def before(sessions, session, prompt):
    """The last seq of the turn before it."""
    return prompts(sessions, session)[prompt] - 2


def rewind(sessions, session, prompt):
    to, head = before(sessions, session, prompt), sessions.runtime(session).seq
    sessions.log.append(session, [ev.Rewound(to, after_rewind(sessions.runtime(session, to).gaps, to, head))])
