"""A session whose turns another agent runs, over the Agent Client Protocol."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from zsx.agent.hosted import HostedSession
from zsx.agent.options import WorkerOptions
from zsx.agent.scope import Scope
from zsx.agent.worktree import SetUp, prepare_worktree
from zsx.config.agents import acp_agent
from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.driven import check_terms
from zsx.core.errors import UsageError, ZsxError
from zsx.core.limit_text import reset_time
from zsx.core.runtime import QueuedPrompt
from zsx.core.values import Outcome, StopReason, Terms
from zsx.drivers.acp import wire
from zsx.drivers.acp.conversation import Conversation
from zsx.drivers.acp.dials import listed
from zsx.drivers.acp.link import AgentError
from zsx.drivers.acp.permissions import Permissions
from zsx.drivers.acp.prompts import untold
from zsx.drivers.acp.replies import Replies
from zsx.drivers.elsewhere import catch_up
from zsx.drivers.transcripts import Transcripts
from zsx.store.journal import Journal, new_id
from zsx.store.log import now_ms
from zsx.tools.workspace import Workspace

TO_CANCEL_S = 3.0
_FOR_THE_ANSWER_S = 0.05  # a denial must reach the agent before the cancel that follows it
_ENDINGS: dict[str, tuple[StopReason, Outcome, str]] = {
    "cancelled": ("cancelled", "cancelled", "stopped its turn"),
    "max_tokens": ("length", "failed", "reached its limit of tokens. Send a message to go on"),
    "max_turn_requests": ("end", "step_limit", "reached its limit of steps. Send a message to go on"),
    "refusal": ("refusal", "failed", "refused to go on. Put it another way"),
}


class AcpSession(HostedSession):
    def __init__(
        self,
        journal: Journal,
        folders: Folders,
        options: WorkerOptions,
        wake: Callable[[], None],
        transcripts: Transcripts,
    ) -> None:
        super().__init__(journal, options, wake)
        self._transcripts = transcripts
        self._stderr = folders.job_output(self._state.id) / "agent.log"
        self._scope = Scope(journal, folders, self._job_ended)
        self._replies = Replies(journal, self._step_ended)
        self._permissions = Permissions(journal, self._replies, self._take_correction, wake)
        self._conversation: Conversation | None = None
        self._answer: asyncio.Task[wire.Stop] | None = None  # to the prompt that is out
        self._is_behind = False  # the agent's process has not seen all of its conversation
        self._is_steered = False  # that prompt was cancelled to make way for another
        self._corrections: set[str] = set()  # queued prompts that were written with a denial
        self._told = 0  # the seq at which the agent was last prompted

    @property
    def busy(self) -> bool:
        return super().busy or bool(self._state.requests and not self.is_closing)

    @property
    def idle_timeout(self) -> float:
        stays = self._outlasts_turn and not self.is_closing
        return self._conversation.link.agent.idle_timeout if self._conversation and stays else 0

    def handle(self, command: cmd.Command) -> None:
        record, modes = self._journal.record, self._state.driven.modes
        match command:
            case cmd.Answer():
                self._permissions.requests.answer(command)
            case cmd.Steer():
                if self._turn and self._state.queue:
                    record(ev.QueueSteered())
                super().handle(command)
            case cmd.SetAgentMode(own) if modes and own not in [each.id for each in modes]:
                raise UsageError(f"{self._state.agent} has no such mode. {listed(modes)}")
            case cmd.SetMode() | cmd.SetAgentMode() | cmd.SetModel() | cmd.SetEffort():
                record(*filter(None, [cmd.as_event(command)]))
                if isinstance(command, cmd.SetMode | cmd.SetAgentMode):
                    self._do(self._change_mode())
            case cmd.KillJob(job):
                self._do(self._scope.jobs.kill(job))
            case _:
                super().handle(command)

    def advance(self) -> None:
        try:
            super().advance()
        except UsageError as error:  # the conversation is open elsewhere
            super()._interrupt()
            self._journal.record(ev.SystemNote("error", str(error)))

    async def close(self) -> None:
        try:
            await super().close()
            await self._end_agent()
        finally:
            await self._scope.close()
            self._transcripts.close()

    def _take_prompt(self, prompt: cmd.Prompt) -> None:
        check_terms(self._state.agent, prompt.terms)
        super()._take_prompt(prompt)

    def _begin_turn(
        self, message: list[ev.StoredEvent], prompt: str = "", terms: Terms | None = None
    ) -> None:
        self._replies.start_afresh()
        self._is_behind |= catch_up(self._journal, self._transcripts)
        super()._begin_turn(message, prompt, terms)

    def _interrupt(self) -> None:
        if self._conversation and not self._turn and (self._state.requests or self._state.pending_tools):
            self._conversation.cancel()  # it works unprompted
            self._do(self._permissions.withdraw())
        super()._interrupt()

    async def _run_turn(self, message: list[ev.StoredEvent], terms: Terms | None) -> ev.TurnEnded:
        scope, permissions = self._scope, self._permissions
        permissions.can_ask, permissions.has_denied = (terms or Terms()).can_ask, False
        scope.reload_settings()
        scope.warn_of_untrusted()
        await prepare_worktree(scope)
        if not scope.cwd.is_dir():
            raise UsageError(f"The folder {scope.cwd} is gone. Restore it, and send a message to go on.")
        conversation = await self._ready()
        while True:
            stop = await self._exchange(conversation)
            if not (steering := self._steering):
                break
            for prompt in steering:
                self._journal.record(*self._message(prompt.text, prompt.id), durable=True)
        is_its_way_to_take_no = stop == "cancelled" and (permissions.has_denied or self._is_steered)
        if stop not in _ENDINGS or is_its_way_to_take_no:
            return ev.TurnEnded("success")
        return ev.TurnEnded(_ENDINGS[stop][1], f"{conversation.link.agent.label} {_ENDINGS[stop][2]}.")

    async def _ready(self) -> Conversation:
        """A process that is behind, or was started for other settings, gives way to one that loads afresh."""
        state = self._state
        await asyncio.gather(*map(asyncio.shield, self._chores))
        agent = acp_agent(self._scope.settings.agents, state.agent).in_mode(state.mode)
        if (old := self._conversation) and (self._is_behind or old.link.ending or old.link.agent != agent):
            await self._end_agent()
        self._is_behind = False
        if (conversation := self._conversation) is None:
            conversation = self._conversation = Conversation(
                self._journal, agent, self._stderr, self._replies, self._permissions, self._agent_ended
            )
            try:
                await conversation.open(Workspace(self._scope.cwd, frozenset(), state.id, state.worktree))
            except BaseException:
                await self._end_agent()
                raise
        await conversation.dials.apply(conversation.id)
        return conversation

    async def _exchange(self, conversation: Conversation) -> str:
        """One prompt, to its end. Gives the agent's reason for stopping."""
        calls_before, stop, cut = self._state.tool_calls, None, "error"
        answer = self._answer = conversation.prompt(untold(self._journal, self._told))
        self._told, self._is_steered = self._state.seq, False
        try:
            stop = await asyncio.shield(answer)
            return stop.stop_reason
        except asyncio.CancelledError:
            cut, stop = "cancelled", await self._cancel(conversation, answer)
            raise
        except AgentError as error:
            if self._is_steered:
                return (cut := "cancelled")
            if resets_at := reset_time(f"{self._replies.text} {error.said}", now_ms()):
                self._replies.flush("error")
                self._journal.record(ev.LimitReached(error.said, resets_at))
            self._is_behind = error.needs_login  # a new process reads the new login
            raise
        finally:
            self._answer, reason = None, stop.stop_reason if stop and cut == "error" else cut
            await self._permissions.withdraw()
            self._replies.end_turn(_ENDINGS[reason][0] if reason in _ENDINGS else "end" if stop else "error")
            is_whole, made_calls = reason not in ("cancelled", "error"), self._state.tool_calls > calls_before
            usage = stop.usage if stop else None
            self._journal.record(*conversation.meter.spent(usage, is_whole=is_whole, made_calls=made_calls))
            if conversation.link.ending:
                await self._end_agent()

    async def _cancel(
        self, conversation: Conversation, answer: "asyncio.Task[wire.Stop]"
    ) -> wire.Stop | None:
        conversation.cancel()
        self._permissions.is_withdrawn = True
        try:
            await self._permissions.withdraw()
            if not (await asyncio.wait([answer], timeout=TO_CANCEL_S))[0]:
                link = conversation.link
                warning = f"{link.agent.label} did not stop within {TO_CANCEL_S:g} s, so it was ended."
                self._replies.flush("cancelled")
                self._journal.record(ev.SystemNote("warning", link.with_stderr(warning)))
                await self._end_agent()
            with suppress(ZsxError):
                return await answer
            return None
        finally:
            self._permissions.is_withdrawn = False

    @property
    def _steering(self) -> list[QueuedPrompt]:
        return [prompt for prompt in self._state.queue if prompt.steering or prompt.id in self._corrections]

    def _take_correction(self, text: str) -> None:
        prompt = cmd.Prompt(text, id=new_id("q"))
        self._queue(prompt)
        self._corrections.add(prompt.id)

    def _hold_queue(self) -> None:
        self._corrections = set()
        super()._hold_queue()

    def _step_ended(self) -> None:
        """The protocol cannot add to a running prompt. So it is cancelled between two steps, and another sent."""

        def make_way() -> None:
            if self._answer is answer and self._conversation and self._steering and not self._is_steered:
                self._is_steered = True
                self._conversation.cancel()

        if (answer := self._answer) and self._steering:
            asyncio.get_running_loop().call_later(_FOR_THE_ANSWER_S, make_way)

    async def _change_mode(self) -> None:
        """An agent that is starting gets the mode before its prompt."""
        conversation = self._conversation
        if conversation is None or (self._turn and not self._answer):
            return
        try:
            await conversation.dials.apply(conversation.id, only_mode=True)
        except ZsxError as error:
            self._journal.record(ev.SystemNote("error", str(error)))
        agent = conversation.link.agent
        if self._answer and agent.in_mode(self._state.mode) != agent:
            self._journal.record(
                ev.SystemNote("warning", f"{agent.label} takes this mode with its next prompt.")
            )

    def _agent_ended(self) -> None:
        """In a turn, the request that fails says so."""
        if (conversation := self._conversation) and not self._turn:
            link = conversation.link
            message = link.with_stderr(
                f"{link.agent.label} {link.ending}.", "The next prompt starts it again."
            )
            self._replies.flush()
            self._journal.record(ev.SystemNote("warning", message))
            self._do(self._end_agent())

    async def _end_agent(self) -> None:
        conversation, self._conversation = self._conversation, None
        if conversation:
            try:
                await self._permissions.withdraw()
                self._replies.start_afresh()
            finally:
                await conversation.link.stop()

    def _job_ended(self, event: ev.JobEnded, origin: object) -> None:
        self._wake()
        if isinstance(origin, SetUp):
            origin.ended(event)
        else:
            self._journal.record(event)
