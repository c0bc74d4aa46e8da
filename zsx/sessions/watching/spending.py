"""Every request of every agent, zsx's own too, counted once."""

from functools import cache
from typing import NamedTuple

from zsx.core.usage import SLOT_MS, Spend
from zsx.sessions.watching.tallying import tally_log
from zsx.store.index import Index, Spender
from zsx.store.log import Log


class Spending(NamedTuple):
    """One thread's requests to one model, in the quarter hour that starts `at`."""

    at: int
    session: str
    agent: str
    cwd: str
    model: str
    is_subagent: bool
    incomplete: bool
    spend: Spend
    is_unpriced: bool
    host: str = ""  # another machine's name
    first_request: int = 0  # of its session in that quarter hour, where machines are compared


def spending(index: Index, log: Log, since: int, until: int) -> list[Spending]:
    tally_log(index, log)
    agents: dict[str, str] = {}
    spenders: dict[str, Spender] = {}
    for agent, spender in index.spenders():
        other = spenders.get(spender.thread, spender)  # a side file knows less than the transcript
        spenders[spender.thread] = Spender(
            spender.thread, spender.owner or other.owner, spender.cwd or other.cwd
        )
        agents[spender.thread] = agent

    @cache
    def origin(thread: str) -> tuple[str, str, str]:
        session = _root(spenders, thread)
        cwd = next((spenders[id].cwd for id in (session, thread) if id in spenders and spenders[id].cwd), "")
        return session, agents.get(thread, ""), cwd

    rows = index.spend(since, until)
    unpriced = {row.model for row in rows if row.unpriced_calls}
    found = []
    for thread, at, model, is_subagent, incomplete, *sums in rows:
        (session, agent, cwd), spend = origin(thread), Spend(*sums)
        # The rest of a request that began in an earlier quarter hour is no call, priced or not.
        is_rest = spend.total and not spend.calls and not spend.cost_ticks
        is_unpriced = bool(spend.unpriced_calls or (is_rest and model in unpriced))
        marks = bool(is_subagent) or session != thread, bool(incomplete)
        found.append(Spending(at, session, agent, cwd, model, *marks, spend, is_unpriced))
    return found


def first_requests(index: Index, since: int, until: int) -> dict[tuple[str, int], int]:
    """By session and quarter hour. A copy under another id has the same."""
    spenders = {spender.thread: spender for _, spender in index.spenders() if spender.owner}
    firsts: dict[tuple[str, int], tuple[int, int]] = {}
    for file, session in {(file, _root(spenders, id)) for file, id in index.files_that_spent(since, until)}:
        for request, at in index.requests(file).items():
            slot = session, at - at % SLOT_MS
            firsts[slot] = min(firsts.get(slot, (at, request)), (at, request))
    return {slot: request for slot, (_, request) in firsts.items()}


def _root(spenders: dict[str, Spender], thread: str) -> str:
    chain = [thread]
    while (spender := spenders.get(chain[-1])) and spender.owner and spender.owner not in chain:
        chain.append(spender.owner)
    return chain[-1]
