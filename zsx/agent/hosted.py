"""What a worker hosts: a session that runs one turn at a time, and queues the prompts that come meanwhile."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from zsx.agent.options import WorkerOptions
from zsx.agent.tasks import cancel_once, ending_of, is_stopping
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.endings import turn_ending
from zsx.core.runtime import QueuedPrompt, SessionRuntime
from zsx.core.tools import ToolError
from zsx.core.values import Terms
from zsx.store.journal import Journal, new_id


class HostedSession:
    """Lives on the worker's loop. It calls `wake` when `advance` may have something new to start."""

    def __init__(self, journal: Journal, options: WorkerOptions, wake: Callable[[], None]) -> None:
        self._journal = journal
        self._state = journal.state
        self._wake = wake
        self._outlasts_turn = options.outlast_turn
        self._turn: asyncio.Task[ev.TurnEnded] | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._may_go_on = False  # false after a turn that was stopped: the user decides what comes next
        self._takes_prompts = True
        self._has_queued = False
        self._held: set[str] = set()  # prompts that were queued behind a turn that did not finish
        self._hold_queue()
        self._prompt = ""  # the one that began the latest turn
        self._is_stopped_by_user = False
        self.is_closing = False

    async def start(self) -> None:
        """Before the first command."""

    def states(self) -> list[SessionRuntime]:
        return [self._state]

    @property
    def _due(self) -> list[QueuedPrompt]:
        return [prompt for prompt in self._state.queue if prompt.id not in self._held]

    @property
    def leaves_queue(self) -> bool:
        """Whether prompts that came for this worker are left for the next one to run."""
        is_due = self._has_queued and self._may_go_on and bool(self._due)
        return is_due and not self._takes_prompts and not self.is_closing

    @property
    def is_at_rest(self) -> bool:
        return not (self._turn or self.leaves_queue or self.is_closing)

    @property
    def busy(self) -> bool:
        return bool(self._turn or self._chores)

    @property
    def idle_timeout(self) -> float:
        """How long its worker stays once it is not busy."""
        return 0

    def handle(self, command: cmd.Command) -> None:
        match command:
            case cmd.Prompt():
                if command.id not in self._state.prompt_ids:
                    self._take_prompt(command)
            case cmd.Steer():
                self._held.clear()
                self._may_go_on |= bool(self._state.queue)
            case cmd.Interrupt(prompt):
                if prompt in ("", self._prompt):
                    self._interrupt()
            case cmd.Shutdown(is_asked_for):
                self.is_closing, self._is_stopped_by_user = True, is_asked_for
                self._interrupt()
            case cmd.Unqueue(prompt):
                self._journal.record(ev.PromptUnqueued(prompt))
            case _:
                raise cmd.not_for(self._state.agent, command)

    def advance(self) -> None:
        if self._may_go_on and self._due and self._takes_prompts and not (self._turn or self.is_closing):
            first = self._due[0]
            self._begin_turn(self._message(first.text, first.id), first.id, first.terms)

    async def close(self) -> None:
        self.is_closing = True
        self._interrupt()
        await asyncio.gather(*filter(None, [self._turn]), *self._chores, return_exceptions=True)

    async def _run_turn(self, message: list[ev.StoredEvent], terms: Terms | None) -> ev.TurnEnded:
        """`message` has been logged. An error fails the turn, and an interrupt cancels the task."""
        raise NotImplementedError

    def _message(self, text: str, queued_as: str | None = None) -> list[ev.StoredEvent]:
        return [ev.UserMessage(text, queued_as=queued_as)]

    def _take_prompt(self, prompt: cmd.Prompt) -> None:
        if self._turn or not self._takes_prompts or (self._may_go_on and self._due):
            self._queue(prompt)
        else:
            self._begin_turn(self._message(prompt.text), prompt.id, prompt.terms)

    def _queue(self, prompt: cmd.Prompt) -> None:
        self._journal.record(
            ev.PromptQueued(prompt.id or new_id("q"), prompt.text, prompt.terms), durable=True
        )
        self._has_queued = True
        # After an interrupt, a new prompt is the user's word to go on.
        self._may_go_on |= self._turn is None or is_stopping(self._turn)

    def _begin_turn(
        self, message: list[ev.StoredEvent], prompt: str = "", terms: Terms | None = None
    ) -> None:
        self._journal.record(ev.TurnStarted(prompt or None), *message, durable=True)
        if terms:
            self._prompt, self._takes_prompts = prompt, self._outlasts_turn
        self._may_go_on = False
        self._start(self._run_turn(message, terms))

    def _start(self, turn: Coroutine[Any, Any, ev.TurnEnded]) -> None:
        self._turn = asyncio.create_task(turn)
        self._turn.add_done_callback(self._end_turn)

    def _end_turn(self, turn: "asyncio.Task[ev.TurnEnded]") -> None:
        self._turn = None
        self._wake()
        was_closed = self.is_closing and not self._is_stopped_by_user
        ending = ending_of(turn, "zsx was closed during this turn." if was_closed else "Stopped by you.")
        is_word_to_go_on = ending.outcome == "success" and (not self._state.only_compacts or bool(self._due))
        self._may_go_on = is_word_to_go_on or (self._may_go_on and ending.outcome in ("success", "cancelled"))
        if ending.outcome not in ("success", "cancelled"):
            self._hold_queue()
        self._journal.record(*turn_ending(self._state, ending))

    def _hold_queue(self) -> None:
        """Until the user sends it. Or what they had stopped would run after their correction."""
        self._held = {prompt.id for prompt in self._state.queue}

    def _interrupt(self) -> None:
        self._may_go_on = False
        self._hold_queue()
        if self._turn:
            cancel_once(self._turn)

    def _do(self, work: Coroutine[Any, Any, object], noted: type[Exception] = ToolError) -> None:
        """Run something slow without holding up the next command. A `noted` error becomes a note."""

        async def chore() -> None:
            try:
                await work
            except noted as error:
                self._journal.record(ev.SystemNote("error", str(error)))

        task = asyncio.create_task(chore())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        task.add_done_callback(lambda _: self._wake())
