"""A session's conversation in one run of its agent's program: opening it, hearing it and prompting it."""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from zsx import __version__
from zsx.config.agents import AcpAgent
from zsx.core import events as ev
from zsx.core.driven import AgentOffered, ConversationLinked
from zsx.core.errors import ZsxError
from zsx.core.text import one_line
from zsx.drivers.acp import wire
from zsx.drivers.acp.dials import Dials, offers
from zsx.drivers.acp.link import AgentError, Link
from zsx.drivers.acp.permissions import Permissions
from zsx.drivers.acp.replies import Replies
from zsx.drivers.acp.usage import Meter
from zsx.sources.fields import plan_item
from zsx.store.journal import Journal
from zsx.tools.workspace import Workspace

_VERSION = 1
_MODE_UPDATE = re.compile(r"\[MODE_UPDATE\] \w+")  # how Gemini tells of one
_TO_BEGIN_REPLAY_S = 2.0
_PAUSE_IN_REPLAY_S = 0.3
_REPLAYED = (
    "user_message_chunk",
    "agent_message_chunk",
    "agent_thought_chunk",
    "tool_call",
    "tool_call_update",
    "plan",
)


class Conversation:
    def __init__(
        self,
        journal: Journal,
        agent: AcpAgent,
        log: Path,
        replies: Replies,
        permissions: Permissions,
        on_end: Callable[[], None],
    ) -> None:
        self._journal, self._state = journal, journal.state
        self._replies, self._permissions = replies, permissions
        self.link = Link(agent, log, self._hear, self._decide, on_end)
        self.dials = Dials(journal, self.link)
        self.meter = Meter(self._state)
        self.id = ""  # the agent's own, once it is open
        self._is_prompted = False  # all that it says before then is history, which the log has
        self._replayed = asyncio.Event()

    async def open(self, workspace: Workspace) -> None:
        link, label = self.link, self.link.agent.label
        await link.open(workspace)
        client = {"name": "zsx", "version": __version__}
        hello = {"protocolVersion": _VERSION, "clientCapabilities": {}, "clientInfo": client}
        greeting = await link.ask("initialize", hello, wire.Greeting)
        if greeting.protocol_version != _VERSION:
            raise ZsxError(
                f"{label} speaks version {greeting.protocol_version} of ACP, and zsx version {_VERSION}."
                " Install a release of it that speaks that one."
            )
        where = {"cwd": str(workspace.root), "mcpServers": []}
        if (earlier := self._state.native_id) and await self._load(earlier, greeting, where):
            self.id = earlier
            return
        opened = await link.ask("session/new", where, wire.Opened)
        if not opened.session_id:
            raise ZsxError(
                link.with_stderr(f"{label} gave its new conversation no id.", "Check its command.")
            )
        self.id = opened.session_id
        self.dials.take(opened)

    def prompt(self, texts: list[str]) -> "asyncio.Task[wire.Stop]":
        """It is linked only now, as agents keep no conversation in which nothing was said."""
        linked = [ConversationLinked(self.id)] if self.id != self._state.native_id else []
        self._journal.record(*linked, ev.StepStarted(self._state.steps + 1))
        self._is_prompted = True
        params = {"sessionId": self.id, "prompt": [{"type": "text", "text": "\n\n".join(texts)}]}
        return asyncio.create_task(self.link.ask("session/prompt", params, wire.Stop, waits=True))

    def cancel(self) -> None:
        self.link.tell("session/cancel", {"sessionId": self.id})

    async def _load(self, id: str, greeting: wire.Greeting, where: dict[str, Any]) -> bool:
        can = greeting.agent_capabilities or wire.Capabilities()
        methods = ["session/resume"] * ((can.session_capabilities or {}).get("resume") is not None)
        why = "it keeps none"
        for method in methods + ["session/load"] * bool(can.load_session):
            try:
                self.dials.take(await self.link.ask(method, {"sessionId": id, **where}, wire.Opened))
            except AgentError as error:
                if error.needs_login:
                    raise
                why = error.said
                continue
            if method == "session/load":
                await self._outwait_replay()
            return True
        warning = (
            f"{self.link.agent.label} cannot load the earlier conversation ({why})."
            " It goes on in a new one, and does not know what was said before."
        )
        self._journal.record(ev.SystemNote("warning", warning))
        return False

    async def _outwait_replay(self) -> None:
        """Some agents replay after they have answered, and nothing tells a replayed update from a new one."""
        patience = _TO_BEGIN_REPLAY_S
        try:
            async with asyncio.timeout(self.link.agent.start_timeout):
                while True:
                    await asyncio.wait_for(self._replayed.wait(), patience)
                    self._replayed.clear()
                    patience = _PAUSE_IN_REPLAY_S
        except TimeoutError:
            return

    async def _decide(self, params: Any) -> dict[str, Any]:
        asked = msgspec.convert(params, wire.Permission, strict=False)
        return await self._permissions.decide(asked, self.dials.allows_all)

    def _hear(self, params: Any) -> None:
        update = params.get("update") if isinstance(params, dict) else None
        if (
            not isinstance(update, dict)
            or self.link.ending
            or (self.id and params.get("sessionId") != self.id)
        ):
            return
        kind = update.get("sessionUpdate")
        try:
            if kind in _REPLAYED and not self._is_prompted:
                self._replayed.set()
            elif kind in ("tool_call", "tool_call_update"):
                self._replies.take_call(msgspec.convert(update, wire.Call, strict=False))
            else:
                self._take(msgspec.convert(update, wire.Update, strict=False))
        except msgspec.ValidationError as error:
            self.link.pass_over(f"zsx passed over an update ({kind}): {error}")

    def _take(self, update: wire.Update) -> None:
        state, events = self._state, list[ev.StoredEvent]()
        match update.session_update:
            case "agent_message_chunk" if update.content and _MODE_UPDATE.fullmatch(update.content.words):
                self.dials.doubt_mode()
            case "agent_message_chunk" | "agent_thought_chunk" as kind if update.content:
                self._replies.say(update.content.words, update.message_id, reasoning="thought" in kind)
            case "plan":
                steps = (plan_item(one_line(each.content), each.status) for each in update.entries)
                events = [ev.PlanUpdated(tuple(steps))]
            case "available_commands_update":
                if (commands := offers(update.available_commands)) != state.driven.commands:
                    events = [AgentOffered(commands=commands)]
            case "current_mode_update":
                self.dials.take_mode(update.current_mode_id)
            case "config_option_update":
                self.dials.take(wire.Opened(config_options=update.config_options))
            case "usage_update":
                events = self.meter.measured(update)
            case "session_info_update":
                title = one_line(update.title or "", 200)
                # An agent's first title is often just the prompt, which must not keep out a better one.
                if title and not state.is_named and not title.startswith(state.title.removesuffix("…")):
                    events = [ev.SessionRenamed(title)]
        if events:
            self._journal.record(*events)
