"""Sessions of several agents that hold little but usage."""

import json
import os
import random
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from zsx.core import events as ev
from zsx.core.usage import Tokens
from zsx.store import log as log_module

SONNET = "claude-sonnet-4-20250514"  # $3 in, $15 out, $0.30 to read the cache and $3.75 to write it
SOME = Tokens(100_000, 10_000, 1_000_000, 40_000)  # which makes $0.90


def claude(home, name, times, tokens=SOME, *, cwd="/w/api", model=SONNET, subagent=False):
    """Adds a request at each time. `tokens` is None for one whose usage was not recorded."""
    session = _id(name)
    folder = home / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in cwd)
    path = folder / (f"{session}/subagents/agent-a1.jsonl" if subagent else f"{session}.jsonl")
    shared = {"sessionId": session, "cwd": cwd, "version": "2.1.0", "isSidechain": subagent}
    shared |= {"agentId": "a1"} if subagent else {}
    rows = []
    for at in times:
        id = _id(f"{name} {at} {model} {subagent}")
        reply = {"id": id, "role": "assistant", "model": model, "stop_reason": "end_turn"}
        reply["content"] = [{"type": "text", "text": "Done."}]
        if tokens:
            reply["usage"] = {
                "input_tokens": tokens.input,
                "output_tokens": tokens.output,
                "cache_read_input_tokens": tokens.cache_read,
                "cache_creation_input_tokens": tokens.cache_write,
            }
        for kind, message in (("user", {"role": "user", "content": name}), ("assistant", reply)):
            rows.append(shared | {"type": kind, "uuid": kind + id, "timestamp": _iso(at), "message": message})
    return append(path, rows)


def codex(home, name, times, tokens=SOME, *, cwd="/w/api", model="gpt-5"):
    rows = [
        (times[0], "session_meta", {"id": _id(name), "timestamp": _iso(times[0]), "cwd": cwd}),
        (times[0], "turn_context", {"model": model, "cwd": cwd}),
        (times[0], "event_msg", {"type": "user_message", "message": name}),
    ]
    once = {"input_tokens": tokens.prompt, "cached_input_tokens": tokens.cache_read}
    once["output_tokens"] = tokens.output
    for count, at in enumerate(times, 1):
        info = {"last_token_usage": once, "total_token_usage": {key: n * count for key, n in once.items()}}
        rows.append((at, "event_msg", {"type": "token_count", "info": info}))
    rows.append((times[-1], "event_msg", {"type": "task_complete"}))
    path = home / f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{_id(name)}.jsonl"
    return append(path, [{"timestamp": _iso(at), "type": kind, "payload": body} for at, kind, body in rows])


def native(log, name, at, tokens=SOME, cents=50, *, cwd="/w/api", model="anthropic/claude-haiku-4-5"):
    usage = ev.UsageRecorded(model, tokens, None if cents is None else cents * 10**8)
    with patch.object(log_module, "now_ms", lambda: int(_moment(at).timestamp() * 1000)):
        log.append(_id(name).replace("-", ""), [ev.SessionStarted(cwd, model, "ask", name), usage])


def busy_weeks(home, log, now, days=45):
    """A developer's varied work up to `now`, the same each time."""
    chance = random.Random(3)
    projects = ["/code/api"] * 5 + ["/code/web"] * 3 + ["/code/infra", "/code/docs", "/old/api", "/code/翻译"]
    verbs = ["Fix", "Test", "Speed up", "Document", "Refactor", "Review"]
    things = ["token refresh", "the navbar", "the billing export", "search ranking", "flaky CI on macOS"]
    for back in range(days):
        day = now - timedelta(back)
        for number in range(chance.choice([0, 0, 1] if day.weekday() > 4 else [3, 4, 5])):
            name = f"{chance.choice(verbs)} {chance.choice(things)} #{back * 10 + number}"
            times = [day - timedelta(minutes=95 * number + 20 * step + 5) for step in (2, 1, 0)]
            size, cwd = chance.randint(2, 30 - min(back, 40) // 3), chance.choice(projects)
            tokens = Tokens(900 * size, 2100 * size, 190_000 * size, 7000 * size)
            match chance.choice(["sonnet", "sonnet", "opus", "codex", "codex", "codex", "zsx", "local"]):
                case "codex":
                    codex(home, name, times, Tokens(30_000 * size, 4000 * size, 190_000 * size), cwd=cwd)
                case "zsx":
                    native(log, name, times[0], tokens, 21 * size, cwd=cwd)
                case "local":
                    claude(home, name, times[:1], tokens, cwd=cwd, model="qwen3-coder:30b")
                case model:
                    claude(home, name, times, tokens, cwd=cwd, model=f"claude-{model}-4-5")
                    claude(home, name, times[1:], tokens, cwd=cwd, model="claude-haiku-4-5", subagent=True)


@contextmanager
def local_zone(name):
    try:
        with patch.dict(os.environ, TZ=name):
            time.tzset()
            yield
    finally:
        time.tzset()


def append(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    return path


def _id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _moment(at):
    return datetime.fromisoformat(at) if isinstance(at, str) else at


def _iso(at):
    return _moment(at).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
