"""Every request of every agent, zsx's own too, counted once."""

from typing import NamedTuple

from zsx.core.usage import Spend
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
    found = []
    for thread, at, model, is_subagent, incomplete, *sums in index.spend(since, until):
        session = _root(spenders, thread)
        cwd = next((spenders[id].cwd for id in (session, thread) if id in spenders and spenders[id].cwd), "")
        marks = bool(is_subagent) or session != thread, bool(incomplete)
        found.append(Spending(at, session, agents.get(thread, ""), cwd, model, *marks, Spend(*sums)))
    return found


def _root(spenders: dict[str, Spender], thread: str) -> str:
    chain = [thread]
    while (spender := spenders.get(chain[-1])) and spender.owner and spender.owner not in chain:
        chain.append(spender.owner)
    return chain[-1]
