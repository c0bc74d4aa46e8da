"""Carrying out the tool calls of one reply: reads side by side, everything else in order."""

import asyncio
import time
from collections.abc import Collection, Sequence
from itertools import groupby

from zsx.agent.agent import Agent
from zsx.agent.lessons.corrections import DENIED_WITH_WORDS
from zsx.core import events as ev
from zsx.core.endings import unanswered
from zsx.core.errors import ZsxError
from zsx.core.keys import MASK
from zsx.core.runtime import SUBAGENT_NAME_LENGTH, PendingTool
from zsx.core.text import one_line
from zsx.core.tools import Denied, ToolError, ToolOutcome
from zsx.core.values import Request, ToolCall
from zsx.store.journal import new_id
from zsx.tools.tool import Prepared

_HELD_A_KEY = (
    f"This call held the value of one of the user's keys, where it now has {MASK}, so it was not run."
    " Name the key's variable, or use another value."
)


async def run_calls(agent: Agent, calls: Sequence[ToolCall], masked: Collection[str]) -> list[ev.ToolResult]:
    """Gives the results in the order of the calls. `masked` has the ids of those that lost a key to the log."""
    results: list[ev.ToolResult] = []
    for parallel, group in groupby(calls, agent.toolbox.is_parallel):
        if parallel:
            try:
                async with asyncio.TaskGroup() as tasks:
                    running = [tasks.create_task(_run_call(agent, call, call.id in masked)) for call in group]
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
            results += [task.result() for task in running]
        else:
            results += [await _run_call(agent, call, call.id in masked) for call in group]
    return results


async def _run_call(agent: Agent, call: ToolCall, is_masked: bool) -> ev.ToolResult:
    journal, tail, started = agent.journal, "", None

    def on_output(text: str) -> None:
        nonlocal tail
        tail = text
        journal.show(ev.ToolOutput(call.id, text))

    try:
        prepared = agent.toolbox.prepare(call, agent.scope.policy())
        if is_masked and prepared.side_effects:
            raise ToolError(_HELD_A_KEY)
        await _get_permission(agent, call, prepared)
        journal.record(ev.ToolStarted(call.id), durable=prepared.side_effects)
        started = time.monotonic()
        outcome = await prepared.run(on_output)
    except asyncio.CancelledError:
        pending = next(tool for tool in agent.state.pending_tools if tool.call.id == call.id)
        journal.record(unanswered(pending, "cancelled", tail, _subagent_of(agent, pending)))
        raise
    except Denied as denial:
        outcome = ToolOutcome(str(denial), is_error=True, halt="denied")
    except ToolError as error:
        outcome = ToolOutcome(str(error), is_error=True)
    except ZsxError:
        raise
    except Exception as error:  # a fault in one tool must not cost the turn
        outcome = ToolOutcome(f"The tool failed unexpectedly: {error!r}", is_error=True)
    result = ev.ToolResult(
        call.id,
        call.name,
        outcome.output,
        outcome.is_error,
        call.subject,
        outcome.path,
        outcome.diff,
        outcome.exit_code,
        round((time.monotonic() - started) * 1000) if started else 0,
        outcome.subagent,
        outcome.images,
        outcome.halt,
    )
    journal.record(result)
    if agent.subagent_id and outcome.path and outcome.diff is not None:
        agent.scope.root.record(ev.SubagentEdited(agent.subagent_id, outcome.path, outcome.diff))
    return result


def _subagent_of(agent: Agent, task: PendingTool) -> str | None:
    """A subagent is named after its task."""
    name = one_line(task.call.subject, SUBAGENT_NAME_LENGTH) if task.call.name == "task" else None
    started = (each for each in agent.scope.root.state.subagents.values() if each.started_at >= task.since)
    ids = [each.id for each in started if (each.name, each.parent) == (name, agent.subagent_id)]
    return ids[0] if len(ids) == 1 else None


async def _get_permission(agent: Agent, call: ToolCall, prepared: Prepared) -> None:
    verdict = prepared.verdict
    if verdict.action == "allow":
        return
    if verdict.action == "deny":
        raise Denied(f"Denied. {verdict.reason}")
    if not agent.can_ask:
        if agent.depth and agent.role.can_ask:  # or a script would never hear of it
            what = one_line(f"{call.name} {prepared.subject}", 200)
            words = f'Subagent "{agent.state.title}" was denied `{what}`, as nobody is there to approve it.'
            agent.scope.root.record(ev.SystemNote("warning", words))
        raise Denied(
            f"Denied: this needs the user's approval, and nobody is there to give it. {verdict.reason}"
        )
    request = Request(
        new_id("r"),
        "approval",
        call.id,
        call.name,
        prepared.subject,
        verdict.reason,
        prepared.diff,
        verdict.always,
        subagent=agent.subagent_id,
    )
    answer = await agent.scope.requests.ask(agent.journal, request)
    if answer.choice not in ("allow", "always"):
        raise Denied(DENIED_WITH_WORDS + answer.text if answer.text else "Denied by the user.")
