"""Subagents: each has a log and a context of its own, and is counted in the session that it works for."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

from msgspec import structs

from zsx.agent.agent import Agent
from zsx.agent.places import Places
from zsx.agent.roles import MAIN, Role, task_roles
from zsx.agent.scope import Scope
from zsx.agent.tasks import cancel_once, ending_of
from zsx.agent.turn import run_turn
from zsx.core import events as ev
from zsx.core.endings import turn_ending
from zsx.core.runtime import SUBAGENT_NAME_LENGTH
from zsx.core.text import clipped, one_line
from zsx.core.tools import ToolError, ToolOutcome
from zsx.core.values import SubagentStatus
from zsx.store.journal import Journal, new_id

_REPORT_LIMIT = 30_000


@dataclass
class Run:
    agent: Agent
    task: "asyncio.Task[ev.TurnEnded]"
    on_end: Callable[["Run", ev.TurnEnded], None] | None
    tells_main: bool = False  # its report comes as a note

    @property
    def report(self) -> str:
        return clipped(last_reply(self.agent), _REPORT_LIMIT)

    async def ended(self) -> ev.TurnEnded:
        """Cancelling the wait stops the subagent too."""
        try:
            await asyncio.wait([self.task])
        except asyncio.CancelledError:
            cancel_once(self.task)
            await asyncio.wait([self.task])
            raise
        return _ending(self)


Work = Callable[[Agent, Callable[[], None]], Awaitable[ev.TurnEnded]]


def last_reply(agent: Agent) -> str:
    """With its earlier parts, if it was cut off and went on."""
    parts: list[str] = []
    for record in reversed(agent.state.messages):
        if isinstance(reply := record.event, ev.AssistantMessage):
            if parts and reply.stop_reason not in ("length", "pause"):
                break
            parts.append(reply.text)
    return "".join(reversed(parts))


class Subagents:
    def __init__(self, scope: Scope, wake: Callable[[], None]) -> None:
        self._scope = scope
        self._wake = wake
        self._runs: dict[str, Run] = {}
        self._places = Places(scope)

    @property
    def running(self) -> list[Run]:
        return list(self._runs.values())

    @property
    def review(self) -> Run | None:
        """The one that runs off the user's path. There is never more than one."""
        return next((run for run in self._runs.values() if run.agent.role.is_auto_review), None)

    async def delegate(self, parent: Agent, prompt: str, role: str, background: bool) -> ToolOutcome:
        roles = task_roles(self._scope.settings)
        if role not in roles:
            raise ToolError(f"There is no role {one_line(role, 80)!r}. Use one of: {', '.join(roles)}.")
        if not prompt.strip():
            raise ToolError("The prompt is blank. Say what the subagent should do.")

        async def work(agent: Agent, before_step: Callable[[], None]) -> ev.TurnEnded:
            return await run_turn(agent, self._scope.max_steps, before_step)

        name = one_line(prompt, SUBAGENT_NAME_LENGTH)
        # A subagent ends with its last reply, so it could never hear from a background child.
        if background and not parent.depth:
            run = self.start(roles[role], name, prompt, 1, work)
            run.tells_main = True
            started = f"Started subagent {run.agent.state.id}. Its report will arrive as a note."
            return ToolOutcome(started, subagent=run.agent.state.id)
        run = self.start(roles[role], name, prompt, parent.depth + 1, work, parent=parent)
        ending = await run.ended()
        outcome = ToolOutcome(_report(run, ending), ending.outcome != "success", subagent=run.agent.state.id)
        return structs.replace(outcome, halt="stopped") if ending.outcome == "cancelled" else outcome

    def start(
        self,
        role: Role,
        name: str,
        prompt: str,
        depth: int,
        work: Work,
        on_end: Callable[[Run, ev.TurnEnded], None] | None = None,
        *,
        parent: Agent | None = None,
    ) -> Run:
        root, role = self._scope.root, role.within(parent.role if parent else MAIN)
        if depth >= self._scope.settings.limits.max_depth and role.tools:
            role = replace(role, tools=role.tools - {"task"})
        journal = Journal(root.log, new_id(), root.publish)
        # The owner hears first: after a crash it is the one that finds and closes its subagents.
        queued = ev.SubagentUpdated(
            journal.state.id,
            name,
            "queued",
            role.name,
            model=role.model or root.state.model,
            parent=parent.subagent_id if parent else None,
            is_asked_for=not role.is_auto_review,
        )
        root.record(queued)
        started = ev.SessionStarted(root.state.cwd, queued.model, root.state.mode, name, owner=root.state.id)
        journal.record(started, ev.TurnStarted(), ev.UserMessage(prompt))
        agent = Agent(self._scope, journal, role, self, depth)
        run = self._runs[agent.state.id] = Run(agent, asyncio.create_task(self._work(agent, work)), on_end)
        run.task.add_done_callback(lambda _: self._finish(run))
        return run

    def stop(self, subagent: str) -> None:
        if run := self._runs.get(subagent):
            cancel_once(run.task)

    def stop_all(self) -> None:
        for run in self.running:
            cancel_once(run.task)

    async def _work(self, agent: Agent, work: Work) -> ev.TurnEnded:
        async with nullcontext() if agent.role.is_auto_review else self._places.take(agent.depth):
            self._update(agent, "running")
            if agent.role.model:
                self._scope.warn_of_unpriced(agent.role.model)
            return await work(agent, lambda: self._update(agent, "running"))

    def _update(self, agent: Agent, status: SubagentStatus, *notes: ev.SystemNote) -> None:
        state, root = agent.state, self._scope.root
        known = root.state.subagents[state.id]
        if (known.status, known.tool_calls, known.model) != (status, state.tool_calls, state.model):
            root.record(
                ev.SubagentUpdated(state.id, known.name, status, known.role, state.tool_calls, state.model),
                *notes,
            )

    def _finish(self, run: Run) -> None:
        del self._runs[run.agent.state.id]
        run.agent.retire()
        self._wake()
        ending = _ending(run)
        run.agent.journal.record(*turn_ending(run.agent.state, ending))
        # In one step with its end, or a crash could leave it done and the model waiting for its report.
        notes = [_note_for_main(run, ending)] if run.tells_main else []
        if ending.outcome == "success":
            self._update(run.agent, "done", *notes)
        else:
            self._update(run.agent, "cancelled" if ending.outcome == "cancelled" else "failed", *notes)
        if run.on_end:
            run.on_end(run, ending)


def _note_for_main(run: Run, ending: ev.TurnEnded) -> ev.SystemNote:
    state = run.agent.state
    verb = "finished" if ending.outcome == "success" else "stopped early"
    message = f"Subagent {state.id} {verb}: {state.title}"
    return ev.SystemNote("subagent", message, _report(run, ending), True, ending.outcome != "cancelled")


def _ending(run: Run) -> ev.TurnEnded:
    return ending_of(run.task, "Stopped by the user.")


def _report(run: Run, ending: ev.TurnEnded) -> str:
    report = run.report
    if ending.outcome == "success":
        return report
    return f"The subagent did not finish. {ending.detail}\n{report}".strip()
