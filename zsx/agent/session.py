"""A native session at work: it takes commands, and decides what runs next."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, assert_never

from zsx.agent.agent import Agent
from zsx.agent.mentions import with_mentions
from zsx.agent.options import WorkerOptions
from zsx.agent.review import review_edits, review_now
from zsx.agent.roles import MAIN
from zsx.agent.scope import Scope
from zsx.agent.step import compact_only
from zsx.agent.subagents import Subagents
from zsx.agent.turn import cancel_once, ending_of, is_stopping, run_turn
from zsx.agent.worktree import SetUp, prepare_worktree
from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.endings import turn_ending
from zsx.core.errands import Errand, HiveErrand
from zsx.core.errors import UsageError
from zsx.core.reviews import prompt_of
from zsx.core.runtime import QueuedPrompt, SessionRuntime
from zsx.core.text import one_line
from zsx.core.tools import ToolError
from zsx.core.values import Terms
from zsx.store.journal import Journal, new_id

_USER_SHELL = object()  # the origin of a job that the user started with `!`


class NativeSession:
    """Lives on the worker's loop. It calls `wake` when `advance` may have something new to start."""

    def __init__(
        self, journal: Journal, folders: Folders, options: WorkerOptions, wake: Callable[[], None]
    ) -> None:
        self._journal = journal
        self._state = journal.state
        self._wake = wake
        self._outlasts_turn = options.outlast_turn
        self._scope = Scope(journal, folders, self._job_ended)
        self._subagents = Subagents(self._scope, wake)
        self._agent = Agent(self._scope, journal, MAIN, self._subagents)
        self._turn: asyncio.Task[ev.TurnEnded] | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._edits_seen = self._state.edit_count
        self._may_go_on = False  # false after a turn that was stopped: the user decides what comes next
        self._takes_prompts = True
        self._has_queued = False
        self._held: set[str] = set()  # prompts that were queued behind a turn that did not finish
        self._hold_queue()
        self._prompt = ""  # the one that began the latest turn
        self._is_stopped_by_user = False
        self.is_closing = False

    def states(self) -> list[SessionRuntime]:
        return [self._state, *(run.agent.state for run in self._subagents.running)]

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
        has_helpers = any(not run.agent.role.is_auto_review for run in self._subagents.running)
        return not (self._turn or has_helpers or self.leaves_queue or self.is_closing)

    @property
    def busy(self) -> bool:
        jobs_count = self._outlasts_turn and not self.is_closing
        return bool(
            self._turn or self._subagents.running or self._chores or (jobs_count and self._scope.jobs.running)
        )

    @property
    def idle_timeout(self) -> float:
        """How long its worker stays once it is not busy."""
        return self._scope.servers.idle_timeout if self._outlasts_turn and not self.is_closing else 0

    def handle(self, command: cmd.Command) -> None:
        record = self._journal.record
        match command:
            case cmd.Prompt():
                if command.id not in self._state.prompt_ids:
                    self._take_prompt(command)
            case cmd.Steer():
                if self._turn and self._state.queue:
                    record(ev.QueueSteered())
                self._held.clear()
                self._may_go_on |= bool(self._state.queue)
            case cmd.Unqueue() | cmd.SetMode() | cmd.SetModel() | cmd.SetEffort() | cmd.MarkFindings():
                record(*filter(None, [cmd.as_event(command)]))
            case cmd.Interrupt(prompt):
                if prompt in ("", self._prompt):
                    self._interrupt()
            case cmd.Answer():
                self._scope.requests.answer(command)
            case cmd.Compact():
                self._reload_settings()
                self._scope.require_key()
                self._agent.compaction_order = command
            case cmd.Review():
                self._reload_settings()
                review_now(self._scope, self._subagents, command)
            case cmd.SendFindings(ids):
                if unsent := [each for each in self._state.reviews.named(ids) if each.state != "sent"]:
                    self._take_prompt(cmd.Prompt(prompt_of(unsent), id=new_id("q")))
                    record(ev.FindingsMarked(tuple(each.id for each in unsent), "sent"))
            case cmd.RunShell(line):
                self._do(self._scope.jobs.start(line, _USER_SHELL))
            case cmd.KillJob(job):
                self._do(self._scope.jobs.kill(job))
            case cmd.StopSubagent(subagent):
                self._subagents.stop(subagent)
            case cmd.Shutdown(is_asked_for):
                self.is_closing, self._is_stopped_by_user = True, is_asked_for
                self._interrupt()
                for orphan in self._state.orphans if is_asked_for else ():
                    self._do(self._scope.jobs.kill(orphan.id))
            case _:
                assert_never(command)

    def advance(self) -> None:
        state = self._state
        if self._agent.compaction_order and not (self._turn or self.is_closing):
            self._journal.record(ev.TurnStarted(only_compacts=True))
            self._start(compact_only(self._agent))
        if self._turn or self.is_closing or not self._may_go_on:
            return
        if state.edit_count > self._edits_seen and not self._subagents.review:
            self._edits_seen = state.edit_count
            if self._scope.settings.review.enabled:
                review_edits(self._scope, self._subagents)
        if self._due and self._takes_prompts:
            first = self._due[0]
            self._begin_turn(self._message(first.text, first.id), first.id, first.terms)
        elif state.news and state.steps < self._scope.max_steps:
            # It shares the last prompt's steps and budget, so jobs that start jobs cannot run for ever.
            self._begin_turn([])

    async def close(self) -> None:
        self.is_closing = True
        self._interrupt()
        tasks = [*([self._turn] if self._turn else []), *(run.task for run in self._subagents.running)]
        await asyncio.gather(*tasks, *self._chores, return_exceptions=True)
        await self._scope.close()

    def _take_prompt(self, prompt: cmd.Prompt) -> None:
        self._reload_settings()
        self._scope.require_key()
        if self._turn or not self._takes_prompts or (self._may_go_on and self._due):
            queued = ev.PromptQueued(prompt.id or new_id("q"), prompt.text, prompt.terms)
            self._journal.record(queued, durable=True)
            self._has_queued = True
            # After an interrupt, a new prompt is the user's word to go on.
            self._may_go_on |= self._turn is None or is_stopping(self._turn)
        else:
            self._begin_turn(self._message(prompt.text), prompt.id, prompt.terms)

    def _reload_settings(self) -> None:
        with suppress(UsageError):  # the turn reports a broken config; until then the last good rules hold
            self._scope.reload_settings()

    def _message(self, text: str, queued_as: str | None = None) -> list[ev.StoredEvent]:
        if queued_as:
            self._reload_settings()
        return with_mentions(text, self._scope.cwd, self._scope.policy(), queued_as)

    def _begin_turn(
        self, message: list[ev.StoredEvent], prompt: str = "", terms: Terms | None = None
    ) -> None:
        self._journal.record(ev.TurnStarted(prompt or None), *message, durable=True)
        if terms:
            self._scope.start_budget(terms)
            self._prompt, self._takes_prompts = prompt, self._outlasts_turn
        self._may_go_on = False
        self._start(self._run_turn(terms.errand if terms else None))

    def _start(self, turn: Coroutine[Any, Any, ev.TurnEnded]) -> None:
        self._turn = asyncio.create_task(turn)
        self._turn.add_done_callback(self._end_turn)

    async def _run_turn(self, errand: Errand | None) -> ev.TurnEnded:
        scope = self._scope
        scope.reload_settings()
        scope.warn_of_untrusted()
        await prepare_worktree(scope)
        if not scope.cwd.is_dir():
            raise UsageError(
                f"The folder {scope.cwd} is gone. Restore it, or run `zsx fork {self._state.id[:8]}` in another."
            )
        await scope.start_servers()
        scope.count_lessons()
        scope.warn_of_unpriced(self._state.model)
        if isinstance(errand, HiveErrand):
            from zsx.agent.hive import run_hive

            return await run_hive(self._agent, self._subagents, errand)
        if errand:
            from zsx.agent.workflows.running import run_workflow

            return await run_workflow(self._agent, self._subagents, errand)
        ending = await run_turn(self._agent, scope.max_steps, self._take_steering)
        scope.count_lessons()  # the turn may have changed a cited file
        return ending

    def _take_steering(self) -> None:
        for prompt in [prompt for prompt in self._state.queue if prompt.steering]:
            self._journal.record(*self._message(prompt.text, prompt.id), durable=True)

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
        self._may_go_on, self._agent.compaction_order = False, None
        self._hold_queue()
        self._subagents.stop_all()
        if self._turn:
            cancel_once(self._turn)

    def _do(self, work: Coroutine[Any, Any, object]) -> None:
        """Run something slow without holding up the next command."""

        async def chore() -> None:
            try:
                await work
            except ToolError as error:
                self._journal.record(ev.SystemNote("error", str(error)))

        task = asyncio.create_task(chore())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        task.add_done_callback(lambda _: self._wake())

    def _job_ended(self, event: ev.JobEnded, origin: object) -> None:
        self._wake()
        if isinstance(origin, SetUp):
            origin.ended(event)
            return
        command = one_line(self._state.jobs[event.id].command, 200)
        how = "was stopped" if event.killed else f"exited with status {event.exit_code}"
        if origin is _USER_SHELL:
            suffix = "" if event.exit_code == 0 else f"  ({how})"
            note = ev.SystemNote("shell", f"$ {command}{suffix}", event.tail, for_model=True)
            self._journal.record(event, note)
            return
        note = ev.SystemNote(
            "job", f"Job {event.id} {how}: {command}", event.tail, True, wakes=not event.killed
        )
        if isinstance(origin, Agent) and origin.depth and origin.state.in_turn:
            self._journal.record(event)
            origin.record(note)
        else:
            self._journal.record(event, note)
