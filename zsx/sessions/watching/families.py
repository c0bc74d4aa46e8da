"""A session put together from its threads: its transcript, its side files, and its subagents at any depth."""

from collections.abc import Iterable
from typing import NamedTuple

from zsx.core.runtime import SessionRuntime, Subagent
from zsx.core.values import SubagentStatus
from zsx.sessions.watching.folding import FACTS, RUNTIME
from zsx.sources.scribe import Thread
from zsx.store.index import Index, ThreadRow
from zsx.store.index_writer import IndexWriter

_ENDINGS: dict[str | None, SubagentStatus] = {
    "failed": "failed",
    "cancelled": "cancelled",
    "interrupted": "interrupted",
}


class Member(NamedTuple):
    state: SessionRuntime
    facts: Thread
    file: int


def root_of(index: Index, thread: str) -> str:
    chain = [thread]
    while (owner := index.owner(chain[-1])) is not None:
        if owner in chain:
            return min(chain[chain.index(owner) :])
        chain.append(owner)
    return chain[-1]


def shown_copy(rows: Iterable[ThreadRow]) -> ThreadRow | None:
    """Of a thread that lies in several files, the one that has come furthest."""
    shown = (row for row in rows if row.is_shown)
    return max(shown, key=lambda row: (row.updated_at, row.head, row.file), default=None)


def member(index: Index, thread: str) -> Member | None:
    """The thread, with what its asides and its other copies add."""
    rows = index.threads(thread)
    if (main := shown_copy(rows)) is None:
        return None
    state, facts = index.decoded(main.state, RUNTIME), index.decoded(main.facts, FACTS)
    for row in rows:
        if row is main:
            continue
        other, said = index.decoded(row.state, RUNTIME), index.decoded(row.facts, FACTS)
        state.usage.absorb(other.usage)
        if not row.is_shown:
            facts.take_in(said)
        elif other.usage.main.calls:  # what the two share counts in this one alone
            state.prompts += other.prompts
            state.tool_calls += other.tool_calls
    state.title = facts.title or state.title
    state.ended_reason = "archived by its agent" if facts.archived else None
    return Member(state, facts, main.file)


def assemble(index: Index, root: str) -> Member | None:
    children = _descendants(index, root)
    if (head := member(index, root) or _stand_in(root, children)) is None:
        return None
    state = head.state
    state.owner = None
    for child in children:
        state.subagents |= {
            id: said for id, said in child.state.subagents.items() if id not in state.subagents
        }
    state.subagents.pop(root, None)
    for child in children:
        own = child.state
        state.subagents[own.id] = _subagent(child, state.subagents.get(own.id), state)
        state.usage.absorb(own.usage, as_role=state.subagents[own.id].role)
        state.updated_at = max(state.updated_at, own.updated_at)
        state.edit_count += own.edit_count
        for path, at in own.modified_files.items():
            state.modified_files[path] = max(at, state.modified_files.get(path, 0))
    state.subagents = dict(sorted(state.subagents.items(), key=lambda item: (item[1].started_at, item[0])))
    return head


def reassemble(writer: IndexWriter, threads: Iterable[str]) -> None:
    index, roots = writer.index, set()
    for thread in threads:
        roots.add(root := root_of(index, thread))
        if root != thread:
            writer.drop_session(thread)  # it may have stood in for a session that was not read yet
    for root in roots:
        if found := assemble(index, root):
            writer.put_session(found.state, found.file)
        else:
            writer.drop_session(root)


def _descendants(index: Index, root: str) -> list[Member]:
    ids = [root]
    for id in ids:
        ids += [child for child in index.children(id) if child not in ids]
    return [found for id in ids[1:] if (found := member(index, id))]


def _stand_in(root: str, children: list[Member]) -> Member | None:
    """Subagents whose session's own file is missing still show, and still count."""
    if not children:
        return None
    first = min(children, key=lambda child: child.state.started_at)
    own = first.state
    state = SessionRuntime(root, kind=own.kind, agent=own.agent, native_id=first.facts.owner, cwd=own.cwd)
    state.title, state.model, state.started_at = own.title, own.model, own.started_at
    return Member(state, Thread(), first.file)


def _subagent(child: Member, said: Subagent | None, session: SessionRuntime) -> Subagent:
    own, facts = child.state, child.facts
    status = _ENDINGS.get(own.outcome, "done")
    if said and not said.active and (said.ended_at or 0) >= (own.turn_started_at or own.prompted_at):
        status = said.status
    elif own.in_turn and not facts.finished and (session.in_turn or not facts.answered or said):
        status = "running"
    name = facts.title or (said.name if said else "") or own.title or "subagent"
    role = said.role if said and facts.role == "general" else facts.role
    ended_at = None if status == "running" else own.updated_at
    parent = None if own.owner == session.id else own.owner
    return Subagent(
        own.id,
        name,
        role,
        status,
        own.started_at,
        ended_at,
        own.tool_calls,
        own.usage.total,
        own.model,
        parent,
    )
