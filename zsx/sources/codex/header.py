"""What a rollout's first row says about its thread."""

from typing import Any, NamedTuple

from zsx.sources.codex.rows import Payload, object_in
from zsx.sources.fields import string


class Header(NamedTuple):
    id: str
    owner: str  # the thread that started this subagent
    origin: str  # the thread that it was forked from
    name: str
    role: str


def header_of(meta: Payload) -> Header:
    thread = meta.id or string(meta.session_id)
    source = object_in(meta.source)
    subagent: Any = source.get("subagent") or source.get("sub_agent")
    spawn = object_in(object_in(subagent).get("thread_spawn"))
    origin = meta.forked_from_id or string(object_in(meta.history_base).get("thread_id"))
    owner = string(spawn.get("parent_thread_id"))
    if meta.thread_source != "user":
        owner = meta.parent_thread_id or owner
    if subagent or meta.thread_source == "subagent":
        owner = owner or (string(meta.session_id) if meta.session_id != thread else "") or origin
    purpose = string(subagent) or string(object_in(subagent).get("other"))  # Codex's own, such as "review"
    path = meta.agent_path or string(spawn.get("agent_path"))
    name = agent_name(path) or meta.agent_nickname or string(spawn.get("agent_nickname")) or purpose
    role = meta.agent_role or string(spawn.get("agent_role")) or purpose or "general"
    return Header(thread, "" if owner == thread else owner, "" if origin == thread else origin, name, role)


def agent_name(path: str) -> str:
    return path.rpartition("/")[2]
