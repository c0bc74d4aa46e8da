"""One life of a pane: looking at it whenever it draws, and typing at it."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import closing, suppress
from typing import Any

from zsx.core import events as ev
from zsx.core.commands import Answer
from zsx.core.driven import Pane
from zsx.core.errors import Refusal, ZsxError
from zsx.core.masking import Masker
from zsx.drivers.panes.activity import Activity
from zsx.drivers.panes.backends import backend
from zsx.drivers.panes.backends.backend import PaneGoneError
from zsx.drivers.panes.conversation import Conversation
from zsx.drivers.panes.occupants import is_at_shell, is_suspended
from zsx.drivers.panes.pacing import rest_after
from zsx.drivers.panes.processes import is_alive
from zsx.drivers.panes.requests import MenuRequests
from zsx.drivers.panes.screens.keyboard import Keyboard
from zsx.drivers.panes.screens.reading import Sight, read_screen
from zsx.drivers.panes.screens.rules import agents
from zsx.drivers.panes.status import SAMPLES, Status
from zsx.drivers.transcripts import Sighting, Transcripts
from zsx.store.journal import Journal
from zsx.store.log import now_ms

_UNSURE_S = 0.12  # between looks, while a change is being confirmed
_DRAWING_S = 0.4  # and while the pane draws without end
_AFTERWARDS_S = (0.5, 1, 3)  # its transcript may be written after its screen
_IN_TURN_S = 1
_ANYWAY_S = 120
_LAST_LINES = 12


class Follower:
    def __init__(
        self,
        journal: Journal,
        pane: Pane,
        transcripts: Transcripts,
        environment: Mapping[str, str],
        runs_turn: Callable[[], bool],
    ) -> None:
        self.pane, self.status = pane, Status(may_stay_blank=journal.state.agent not in agents())
        self.told = 0  # the last seq that the worker has been woken for
        self._journal, self._state, self._runs_turn = journal, journal.state, runs_turn
        self._backend = backend(pane.backend, environment)
        self._keyboard = Keyboard(self._backend, pane, self._state.agent)
        self._conversation = Conversation(journal, transcripts)
        self._requests = MenuRequests(journal)
        self._sight: Sight | None = None
        self._problem = ""  # why the screen cannot be read
        self._looks = 0
        self._looked = asyncio.Condition()
        self._hurry = asyncio.Event()
        self.is_over = self._died_in_turn = self._is_prompted = False

    @property
    def is_sure(self) -> bool:
        return self._looks > 0 and (self._looks >= SAMPLES or not self._requests.is_unsure)

    @property
    def is_at_rest(self) -> bool:
        return self.status.is_at_rest and not self._conversation.is_awaited

    async def run(self, after_look: Callable[[], None]) -> None:
        """Until the agent has ended."""
        pauses = iter(_AFTERWARDS_S)
        try:
            with closing(Activity(self.pane)) as activity, suppress(PaneGoneError):
                while is_alive(self.pane):
                    began = time.monotonic()
                    await self._look()
                    rest_s = rest_after(began, _DRAWING_S) if self._state.requests else _DRAWING_S
                    after_look()
                    async with self._looked:
                        self._looked.notify_all()
                    is_due = self._runs_turn() and not self._state.requests
                    await asyncio.sleep(_UNSURE_S)
                    if self._requests.is_unsure or (is_due and self.status.is_calming):
                        continue
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._hurry.wait(), rest_s - _UNSURE_S)
                    if await self._drawn(activity, _IN_TURN_S if is_due else next(pauses, _ANYWAY_S)):
                        pauses = iter(_AFTERWARDS_S)
            with suppress(ZsxError):
                self._sight = await self._read()
            self._follow_conversation()
            self._requests.withdraw()
        finally:
            self.is_over = True
            async with self._looked:
                self._looked.notify_all()

    async def until(self, condition: Callable[[], bool]) -> None:
        """Or until the agent has ended."""
        async with self._looked:
            await self._looked.wait_for(lambda: self.is_over or condition())

    async def until_ready(self, patience_s: float, *, in_turn: bool = False) -> None:
        """A menu is waited out for as long as it takes."""
        looks, deadline = self._looks, time.monotonic() + patience_s

        def is_ready() -> bool:
            nonlocal deadline
            if self._state.requests:
                deadline = time.monotonic() + patience_s
            elif self._problem or time.monotonic() > deadline:
                why = self._problem or f"{self._state.agent} has shown no place to type for {patience_s:g} s."
                raise ZsxError(
                    f"The prompt was not sent. {why} See it with `zsx attach {self._state.id[:8]}`."
                )
            is_fresh = self._looks > looks and not self._state.requests
            return is_fresh and (self.status.is_ready or (in_turn and self.status.is_working))

        await self.until(is_ready)

    def begin_turn(self, *, is_prompted: bool) -> None:
        self._conversation.turn_began()
        self._is_prompted = is_prompted
        self.status.prompted(time.monotonic(), has_begun=self.status.is_working and not is_prompted)
        self._hurry.set()

    async def submit(self, prompt: str) -> None:
        if self.is_over:
            return
        self._refuse_shell("The prompt")
        with self._conversation.sending(prompt):
            await self._keyboard.submit(prompt)
        self.status.prompted(time.monotonic())

    def answer(self, answer: Answer) -> Coroutine[Any, Any, None]:
        """It is checked and logged at once. What it gives presses the keys."""
        self._refuse_shell("The answer")
        try:
            on_screen = read_screen(self._state.agent, self._backend.capture(self.pane), now_ms()).menu
        except ZsxError as error:
            raise Refusal(str(error)) from error
        menu = self._requests.accept(answer, on_screen)
        self._requests.is_answering = True

        async def press() -> None:
            try:
                await self._keyboard.answer(menu, answer)
            finally:
                self._requests.is_answering = False
                self.status.prompted(time.monotonic(), has_begun=self._runs_turn())
                self._hurry.set()

        return press()

    async def interrupt(self, patience_s: float) -> None:
        if not self.is_over:
            await self._keyboard.interrupt()
            self._hurry.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.until(lambda: self.status.is_at_rest), patience_s)

    def ending(self) -> ev.TurnEnded:
        recorded = self._conversation.mirror.ending
        if limit := self._state.limit:
            return ev.TurnEnded("failed", limit.reason)
        if self.is_over and not recorded and not self._conversation.sent.startswith("/"):  # such as /exit
            self._died_in_turn = True
            return ev.TurnEnded(
                "interrupted", "The agent ended during this turn. Send a message to revive it."
            )
        if recorded and recorded.outcome != "success":
            return ev.TurnEnded(recorded.outcome, recorded.detail or "Stopped in its own interface.")
        if not (self._is_prompted or self.status.has_begun):
            return ev.TurnEnded("interrupted", "zsx did not see how this turn ended. Its pane may show that.")
        return ev.TurnEnded("success")

    def obituary(self) -> list[ev.StoredEvent]:
        """The last of the screen, where it may say what went wrong."""
        lines = (
            [line.rstrip() for line in self._sight.text.splitlines() if line.strip()] if self._sight else []
        )
        is_wanted = self._died_in_turn or not self._state.native_id
        detail = Masker().text("\n".join(lines[-_LAST_LINES:])) if is_wanted else ""
        return [ev.SystemNote("agent", f"{self._state.agent} has exited.", detail)]

    async def finish(self) -> None:
        """An adopted pane is left as it is."""
        self._requests.withdraw()
        if not self.pane.is_adopted:
            with suppress(ZsxError):
                await asyncio.to_thread(self._backend.close, self.pane)

    def _refuse_shell(self, what: str) -> None:
        if is_suspended(self.pane) or is_at_shell(self.pane):
            raise Refusal(
                f"{what} was not sent, as a shell has the pane and would run it."
                f" Bring the agent back with `zsx attach {self._state.id[:8]}`."
            )

    async def _drawn(self, activity: Activity, timeout_s: float) -> bool:
        waits = [asyncio.create_task(activity.wait(timeout_s)), asyncio.create_task(self._hurry.wait())]
        try:
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            return any(each.result() for each in done)
        finally:
            self._hurry.clear()
            for each in waits:
                each.cancel()
            await asyncio.wait(waits)

    async def _read(self) -> Sight:
        screen = await asyncio.to_thread(self._backend.capture, self.pane)
        return read_screen(self._state.agent, screen, now_ms())

    async def _look(self) -> None:
        try:
            sight = self._sight = await self._read()
        except PaneGoneError:
            raise
        except ZsxError as error:
            if self._problem != str(error):
                self._journal.record(ev.SystemNote("warning", str(error)))
            sight, self._problem = read_screen(self._state.agent, "", now_ms()), str(error)
        else:
            self._problem = ""
        twin = self._follow_conversation()
        if sight.limit and not self._state.limits:  # the transcript may show a whole turn since that capture
            with suppress(ZsxError):
                sight = self._sight = await self._read()
        self._requests.take(sight.menu, twin)
        has_ended = self._conversation.mirror.ending is not None
        self.status.take(sight, twin, has_ended, time.monotonic())
        # One that has lapsed is kept until the next turn. Read again, its "3pm" would be tomorrow's.
        if sight.limit and self.status.is_at_rest and not self._state.limits:
            self._journal.record(ev.LimitReached(*sight.limit))
        self._looks += 1

    def _follow_conversation(self) -> Sighting | None:
        screen = self._sight.text if self._sight else ""
        return self._conversation.follow(self.pane, screen, runs_turn=self._runs_turn())
