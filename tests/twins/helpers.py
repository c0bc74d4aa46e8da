"""A driven session as its worker logs it, beside the transcript that its agent writes."""

import time

from tests.support.claude_session import MODEL, ClaudeSession
from zsx.core import events as ev
from zsx.core.driven import ConversationLinked, Mirrored, Pane, PaneClosed, PaneOpened
from zsx.core.usage import Tokens
from zsx.core.values import Text
from zsx.sessions.workers.locks import try_lock
from zsx.sources.scribe import session_id
from zsx.store.journal import new_id
from zsx.store.log import now_ms

PANE = Pane("tmux", "/nowhere", "%1", 0, 0.0, "/work/shop", 120, 36, ("claude",), "work:1.0")


def twin_of(claude):
    return session_id("claude", claude.id)


def tick():
    """So that what comes next has a later time, in the log and in a transcript alike."""
    until = now_ms() + 2
    while now_ms() < until:
        time.sleep(0)


class Driver:
    """Each turn uses 110 tokens by the transcript, and 7 by the agent's own word."""

    def __init__(self, sessions, cwd, claude=None, *, kind="acp", agent="claude"):
        self.sessions, self.id, self.lock = sessions, new_id(), None
        self.log(ev.SessionStarted(str(cwd), "", kind=kind, agent=agent))
        self.link(claude or ClaudeSession(cwd))

    def log(self, *events):
        tick()
        for record in self.sessions.log.append(self.id, events):
            self.sessions.queue.put(record)
        tick()
        return self

    def link(self, claude):
        self.claude = claude
        self.log(ConversationLinked(claude.id))
        return self.log(Mirrored(1, 0, now_ms())) if claude.path.exists() else self

    def turn(self, prompt, reply="Done.", during=lambda claude: None):
        self.log(ev.TurnStarted(), ev.UserMessage(prompt))
        during(self.claude.prompt(prompt))
        self.claude.reply(reply)
        usage = ev.UsageRecorded(MODEL, Tokens(5, 2), 10**8)
        return self.log(ev.AssistantMessage((Text(reply),), "", "end"), usage, ev.TurnEnded("success"))

    def open_pane(self):
        """The lock stands for its worker. Without one, a reader would start it and find no such pane."""
        self.lock = try_lock(self.sessions.folders, self.id)
        return self.log(PaneOpened(PANE))

    def close_pane(self):
        self.log(PaneClosed("its process ended"))
        self.lock = self.lock.release()
        return self


def delegate(claude):
    """110 tokens in a subagent, and 110 for the call."""
    claude.call("task-1", "Agent", description="Look around", prompt="Look", subagent_type="Explore")
    claude.subagent("a1").turn("Look", "Found the marmalade.")
    claude.result("task-1", "Found it.", agentId="a1", status="completed")
