"""The sessions that forking and copying have joined, as a tree."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from zsx.core import events as ev
from zsx.core.gaps import gap_with
from zsx.core.runtime import SessionRuntime
from zsx.sessions.host import Sessions
from zsx.sessions.twins.finding import pairing_of
from zsx.store.relatives import origins, relatives

_LOOKED_AT = 20  # messages of a fork's own, for its first prompt


class Branch(NamedTuple):
    id: str
    state: SessionRuntime | None  # None once it is removed, or if it was never here
    parent: str | None
    is_last: tuple[bool, ...]  # among its siblings, for each of its ancestors below the root and for itself
    shared_prompts: int | None = None  # None where the fork point is not known
    first_prompt: str = ""  # of its own

    @property
    def guide(self) -> str:
        """The lines that lead to it."""
        above = "".join("   " if last else "│  " for last in self.is_last[:-1])
        return above + ("╰─ " if self.is_last[-1] else "├─ ") if self.is_last else ""

    @property
    def point(self) -> str:
        if self.shared_prompts is None:
            return ""
        return f"after prompt {self.shared_prompts}" if self.shared_prompts else "at the start"


def family(sessions: Sessions, session: str) -> list[Branch]:
    """Each branch comes before its forks, and those in the order of their fork points."""
    own = sessions.runtime(session)
    states = {state.id: state for state in sessions.runtimes(hidden_too=True)}
    row_of = pairing_of(sessions).row_of
    parents = {child: row_of(parent) for child, parent in _parents(sessions, states).items()}
    line = [row_of(own.owner or own.id)]
    while (parent := parents.get(line[-1])) and parent not in line:
        line.append(parent)
    children = defaultdict(list)
    for child, parent in parents.items():
        if child != line[-1]:  # other agents' files could make a circle
            children[parent].append(child)

    @cache
    def prompts_of(stream: str) -> list[int]:
        return [record.seq for record in sessions.log.read(stream, only=[ev.UserMessage])]

    def branch(id: str) -> Branch:
        found = Branch(id, state := states.get(id), parents.get(id), ())
        if state is None or not state.forked_at:
            return found
        holder = sessions.log.spans(id)[-2:][0].stream  # forks of one session share the reading of it
        shared = [seq for seq in prompts_of(holder) if seq <= state.forked_at]
        later = (record.event for record in sessions.messages_after(id, state.forked_at, _LOOKED_AT))
        first = next((event.text for event in later if isinstance(event, ev.UserMessage)), "")
        count = sum(not gap_with(state.gaps, seq) for seq in shared)
        return found._replace(shared_prompts=count, first_prompt=first)

    def order(each: Branch) -> tuple[int, int]:
        return each.shared_prompts or 0, each.state.started_at if each.state else 0

    tree, waiting = [], [branch(line[-1])]
    while waiting:
        tree.append(here := waiting.pop())
        forks = sorted(map(branch, children[here.id]), key=order)[::-1]
        waiting += [each._replace(is_last=(*here.is_last, each is forks[0])) for each in forks]
    return tree


def _parents(sessions: Sessions, states: dict[str, SessionRuntime]) -> dict[str, str]:
    """The log still knows where a removed session stood, while a fork of it lives."""
    parents = {id: state.parent for id, state in states.items() if state.parent}
    if missing := set(parents.values()) - states.keys():
        copied = origins(sessions.log)
        for stream in (stream for id in missing for stream in relatives(sessions.log, id)):
            if parent := stream.parent or copied.get(stream.id):
                parents.setdefault(stream.id, parent)
    return parents


def forks_sharing(sessions: Sessions, session: str) -> list[str]:
    """The living forks that read some of the session's own events as theirs."""
    log = sessions.log
    others = (each.id for each in relatives(log, session) if each.kind == "session" and each.id != session)
    return [id for id in others if any(span.stream == session for span in log.spans(id))]


def what_forks_keep(count: int) -> str:
    if count == 1:
        return "Its fork keeps the part of the conversation that the two share."
    return f"Its {count:,} forks keep the part of the conversation that they share with it."
