"""A pane's session at work. It follows the agent, whoever types at it, for as long as the pane lives."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from zsx.agent.hosted import HostedSession
from zsx.agent.options import WorkerOptions
from zsx.agent.tasks import is_stopping
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.driven import Pane, PaneClosed, PaneOpened
from zsx.core.errors import Refusal, ZsxError
from zsx.core.values import Terms
from zsx.drivers.panes.follower import Follower
from zsx.drivers.panes.opening import revived
from zsx.drivers.transcripts import Transcripts
from zsx.store.journal import Journal

_READY_S = 60
_TO_STOP_S = 7  # longer than a transcript that records no end is believed


class PaneSession(HostedSession):
    def __init__(
        self, journal: Journal, options: WorkerOptions, wake: Callable[[], None], transcripts: Transcripts
    ) -> None:
        super().__init__(journal, options, wake)
        self._transcripts = transcripts
        self._environment = options.environment or dict(os.environ)
        self._follower: Follower | None = None
        self._following: asyncio.Task[None] | None = None
        self._can_ask = True
        self._is_delivering = False

    async def start(self) -> None:
        """The first look comes before any command, so that whoever started this worker reads a true state."""
        if pane := self._state.open_pane:
            follower = self._follow(pane)
            await follower.until(lambda: follower.is_sure)
            if follower.is_over and self._following:
                await asyncio.wait([self._following])

    @property
    def busy(self) -> bool:
        return super().busy or bool(self._following and self._outlasts_turn and not self.is_closing)

    def handle(self, command: cmd.Command) -> None:
        match command:
            case cmd.FollowPane(revives):
                if revives:
                    self._revive()
            case cmd.Steer():
                if self._state.queue:
                    self._revive()
                super().handle(command)
                if self._turn and self._follower and not self._is_delivering:
                    self._steer(self._follower)
            case cmd.Answer():
                self._answer(command)
            case _:
                super().handle(command)

    def advance(self) -> None:
        if self._follower and not self._follower.is_over:
            super().advance()

    async def close(self) -> None:
        self.is_closing = True
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        await super().close()
        if (follower := self._follower) and self._is_stopped_by_user:
            reason = "let go of" if follower.pane.is_adopted else "closed"
            await follower.finish()
            self._journal.record(PaneClosed(f"its pane was {reason}"))
        self._transcripts.close()

    def _follow(self, pane: Pane) -> Follower:
        self._follower = follower = Follower(
            self._journal, pane, self._transcripts, self._environment, lambda: self._turn is not None
        )
        self._following = asyncio.create_task(self._stay_with(follower))
        self._following.add_done_callback(self._stopped_following)
        return follower

    async def _stay_with(self, follower: Follower) -> None:
        try:
            await follower.run(lambda: self._after_look(follower))
        except Exception:
            self.is_closing = True  # or the turn would take this for the agent's end
            raise
        if self._turn:
            await asyncio.wait([self._turn])
        await follower.finish()
        self._follower = None
        self._journal.record(*follower.obituary(), PaneClosed("its agent has exited"))

    def _stopped_following(self, task: "asyncio.Task[None]") -> None:
        if self._following is task:  # the pane may have been revived already
            self._following = None
        self._wake()
        if not task.cancelled():
            task.result()  # a fault ends the worker, and is told to its clients

    def _after_look(self, follower: Follower) -> None:
        if self.is_closing:
            return
        if self._turn is None and (self._state.in_turn or follower.status.is_working):
            if self._state.in_turn:
                self._start(self._run_turn([], None))
            else:
                self._begin_turn([])
        if not self._can_ask and self._turn and self._state.requests:
            with suppress(ZsxError):
                self._answer(cmd.Answer(self._state.requests[0].request.id, "deny"))
        if self._state.seq != follower.told:
            follower.told = self._state.seq
            self._wake()

    def _revive(self) -> None:
        if self._follower is None:
            try:
                pane = revived(self._state, self._transcripts, self._environment)
            except ZsxError as error:
                raise Refusal(str(error)) from error
            self._journal.record(PaneOpened(pane), durable=True)
            self._follow(pane)

    def _take_prompt(self, prompt: cmd.Prompt) -> None:
        if prompt.terms.errand or prompt.terms.max_steps or prompt.terms.max_cost:
            raise Refusal(f"zsx cannot set limits or run subagents in {self._state.agent}'s own interface.")
        self._revive()
        super()._take_prompt(prompt)

    def _begin_turn(
        self, message: list[ev.StoredEvent], prompt: str = "", terms: Terms | None = None
    ) -> None:
        super()._begin_turn(message, prompt, terms)
        self._is_delivering = bool(message)

    async def _run_turn(self, message: list[ev.StoredEvent], terms: Terms | None) -> ev.TurnEnded:
        follower = self._follower
        assert follower
        self._can_ask = terms.can_ask if terms else True
        follower.begin_turn(is_prompted=bool(message))
        is_begun = not message
        try:
            for prompt in (event.text for event in message if isinstance(event, ev.UserMessage)):
                await follower.until_ready(_READY_S)
                is_begun = True
                await follower.submit(prompt)
            self._is_delivering = False
            await follower.until(lambda: follower.is_at_rest and not self._chores)
        except asyncio.CancelledError:
            if is_begun and not self.is_closing:
                await follower.interrupt(_TO_STOP_S)
            raise
        return follower.ending()

    def _end_turn(self, turn: "asyncio.Task[ev.TurnEnded]") -> None:
        was_delivering, self._is_delivering = self._is_delivering, False
        if self.is_closing and not (self._is_stopped_by_user or was_delivering):
            self._turn = None  # the agent goes on, and the next worker takes the turn up
            self._wake()
        else:
            super()._end_turn(turn)

    def _steer(self, follower: Follower) -> None:
        """The agents take what is typed during a turn into it."""

        def goes_on() -> bool:
            return bool(self._turn and not (is_stopping(self._turn) or follower.is_over))

        async def hand_over() -> None:
            await follower.until_ready(_READY_S, in_turn=True)
            while goes_on() and (prompt := next((each for each in self._state.queue if each.steering), None)):
                self._journal.record(*self._message(prompt.text, prompt.id), durable=True)
                await follower.submit(prompt.text)

        self._journal.record(ev.QueueSteered())
        self._do(hand_over(), ZsxError)

    def _answer(self, answer: cmd.Answer) -> None:
        if (follower := self._follower) is None:
            raise Refusal(cmd.NO_LONGER_OPEN)
        self._do(follower.answer(answer), ZsxError)
