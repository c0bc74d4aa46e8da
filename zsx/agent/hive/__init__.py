"""The turn of a hive.

A member is a new subagent in each round, so none holds a place under the cap while it waits for the others.
"""

import asyncio
from collections.abc import Callable

from zsx.agent.agent import Agent
from zsx.agent.forms import fill_in
from zsx.agent.hive import asking, report
from zsx.agent.subagents import Subagents
from zsx.config.hive import lineup
from zsx.core import events as ev
from zsx.core.errands import HiveErrand
from zsx.core.history import is_prompt
from zsx.core.hive import Hive, tally
from zsx.core.hive_events import HiveEnded, HiveRoundStarted, HiveStarted, HiveVoted
from zsx.core.text import clipped, enclosed, one_line
from zsx.core.values import Text

_BACKGROUND_TOKENS = 8000
_LONGEST_REASONS = 2000


async def run_hive(agent: Agent, subagents: Subagents, errand: HiveErrand) -> ev.TurnEnded:
    scope = agent.scope
    models, rounds = lineup(scope.settings.hive, errand, agent.state.model)
    facts = {model: scope.connection(model).facts for model in models}  # a bad name or key costs nothing
    room = min(_BACKGROUND_TOKENS, *((known.context_window or 32_000) // 4 for known in facts.values()))
    question = _Question(agent, room)
    agent.record(HiveStarted(question.words, models, rounds))
    hive = agent.state.hive
    assert hive
    agent.record(report.opening(hive))
    while True:
        await _hold_round(agent, subagents, hive, question)
        agent.record(report.round_note(hive))
        if hive.majority or scope.over_budget() or not _can_go_on(hive):
            break
    notes = [report.converged_note(hive)] if hive.majority else []
    reply = ev.AssistantMessage((Text(report.result(hive)),))
    agent.journal.record(HiveEnded(), *notes, reply, durable=True)
    if not hive.majority and (reason := scope.over_budget()):
        return ev.TurnEnded("budget_limit", reason)
    if not tally(hive.votes):
        return ev.TurnEnded(
            "failed", "No member of the hive voted. The reply says why; mend that and ask again."
        )
    return ev.TurnEnded("success")


class _Question:
    """The turn's prompt with its files and images, after what was said before it."""

    def __init__(self, agent: Agent, room: int) -> None:
        items = agent.history().messages()
        place = max(index for index, item in enumerate(items) if is_prompt(item))
        prompt = items[place]
        assert isinstance(prompt, ev.UserMessage)
        self.words = one_line(prompt.text.partition('\n\n<file path="')[0])
        self.text = asking.background(items[:place], room) + enclosed("question", prompt.text)
        self.images = prompt.images


def _can_go_on(hive: Hive) -> bool:
    staying = sum(vote.status != "stopped" for vote in hive.votes)
    return len(hive.rounds) < hive.max_rounds and staying >= hive.needed and bool(tally(hive.votes))


async def _hold_round(agent: Agent, subagents: Subagents, hive: Hive, question: _Question) -> None:
    gone = {index for index, vote in enumerate(hive.votes) if vote.status == "stopped"}
    members = [
        None if index in gone else _Member(agent, subagents, hive, question, index)
        for index in range(len(hive.models))
    ]
    agent.record(HiveRoundStarted(tuple(member.id if member else "" for member in members)))
    # With return_exceptions, an interrupt waits until every member has stopped.
    for error in await asyncio.gather(*(each.vote() for each in members if each), return_exceptions=True):
        if error:
            raise error


class _Member:
    """In one round."""

    def __init__(
        self, main: Agent, subagents: Subagents, hive: Hive, question: _Question, index: int
    ) -> None:
        self._main, self._hive, self._images = main, hive, question.images
        self._form = asking.ballot_among([label for label, _ in tally(hive.votes)])
        self._shape = asking.LATER_SHAPE if hive.rounds else asking.FIRST_SHAPE
        self._ballot: asking.Ballot | None = None
        name = f"member {index + 1}, round {len(hive.rounds) + 1}"
        prompt = f"{question.text}\n\n{asking.instructions(hive, index)}"
        self._run = subagents.start(asking.member_role(hive.models[index]), name, prompt, 1, self._work)
        self.id = self._run.agent.state.id

    async def _work(self, agent: Agent, before_step: Callable[[], None]) -> ev.TurnEnded:
        if self._images:
            agent.record(ev.UserMessage("The question's images:", images=self._images))
        max_steps = min(agent.scope.settings.hive.max_steps, agent.scope.max_steps)
        self._ballot, ending = await fill_in(agent, self._form, self._shape, max_steps, before_step)
        return ending

    async def vote(self) -> None:
        ending, ballot = await self._run.ended(), self._ballot
        if ending.outcome == "cancelled":
            event = HiveVoted(self.id, "stopped")
        elif ballot is None:
            event = HiveVoted(self.id, "failed", reasons=one_line(ending.detail))
        else:
            label = ballot.vote or self._hive.label_for(ballot.words)
            answer = self._hive.answers.get(label, ballot.words)
            event = HiveVoted(self.id, "voted", label, answer, clipped(ballot.why.strip(), _LONGEST_REASONS))
        self._main.record(event)
