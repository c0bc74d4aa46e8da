"""A native session at work: it takes commands, and decides what runs next."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from zsx.agent.agent import Agent
from zsx.agent.hosted import HostedSession
from zsx.agent.mentions import with_mentions
from zsx.agent.options import WorkerOptions
from zsx.agent.review import review_edits, review_now
from zsx.agent.roles import MAIN
from zsx.agent.scope import Scope
from zsx.agent.step import compact_only
from zsx.agent.subagents import Subagents
from zsx.agent.turn import run_turn
from zsx.agent.worktree import SetUp, prepare_worktree
from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errands import HiveErrand
from zsx.core.errors import UsageError
from zsx.core.reviews import prompt_of
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.core.values import Terms
from zsx.store.journal import Journal, new_id

_USER_SHELL = object()  # the origin of a job that the user started with `!`


class NativeSession(HostedSession):
    def __init__(
        self, journal: Journal, folders: Folders, options: WorkerOptions, wake: Callable[[], None]
    ) -> None:
        super().__init__(journal, options, wake)
        self._scope = Scope(journal, folders, self._job_ended)
        self._subagents = Subagents(self._scope, wake)
        self._agent = Agent(self._scope, journal, MAIN, self._subagents)
        self._edits_seen = self._state.edit_count

    def states(self) -> list[SessionRuntime]:
        return [self._state, *(run.agent.state for run in self._subagents.running)]

    @property
    def is_at_rest(self) -> bool:
        has_helpers = any(not run.agent.role.is_auto_review for run in self._subagents.running)
        return super().is_at_rest and not has_helpers

    @property
    def busy(self) -> bool:
        jobs_count = self._outlasts_turn and not self.is_closing
        return bool(super().busy or self._subagents.running or (jobs_count and self._scope.jobs.running))

    @property
    def idle_timeout(self) -> float:
        return self._scope.servers.idle_timeout if self._outlasts_turn and not self.is_closing else 0

    def handle(self, command: cmd.Command) -> None:
        record = self._journal.record
        match command:
            case cmd.Steer():
                if self._turn and self._state.queue:
                    record(ev.QueueSteered())
                super().handle(command)
            case cmd.SetMode() | cmd.SetModel() | cmd.SetEffort() | cmd.MarkFindings():
                record(*filter(None, [cmd.as_event(command)]))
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
                super().handle(command)
                for orphan in self._state.orphans if is_asked_for else ():
                    self._do(self._scope.jobs.kill(orphan.id))
            case _:
                super().handle(command)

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
        super().advance()
        if not self._turn and state.news and state.steps < self._scope.max_steps:
            # It shares the last prompt's steps and budget, so jobs that start jobs cannot run for ever.
            self._begin_turn([])

    async def close(self) -> None:
        helpers = [run.task for run in self._subagents.running]
        await super().close()
        await asyncio.gather(*helpers, return_exceptions=True)
        await self._scope.close()

    def _take_prompt(self, prompt: cmd.Prompt) -> None:
        self._reload_settings()
        self._scope.require_key()
        super()._take_prompt(prompt)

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
        super()._begin_turn(message, prompt, terms)
        if terms:
            self._scope.start_budget(terms)

    async def _run_turn(self, message: list[ev.StoredEvent], terms: Terms | None) -> ev.TurnEnded:
        errand = terms.errand if terms else None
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

    def _interrupt(self) -> None:
        self._agent.compaction_order = None
        self._subagents.stop_all()
        super()._interrupt()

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
