"""Claude Code transcripts to search, and searching them."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from tests.sources.helpers import write_rows
from zsx.sessions.searching.finding import find
from zsx.sessions.searching.indexing import catch_up, text_index
from zsx.sources.scribe import session_id
from zsx.store.phrases import Phrase

_seconds = count()


class Transcript:
    """Each row is a second later than the one before it, in whichever file that was."""

    def __init__(self, name, cwd="/code/api", subagent=None):
        folder = Path.home() / ".claude/projects/code"
        self.path = folder / (f"{name}/subagents/agent-{subagent}.jsonl" if subagent else f"{name}.jsonl")
        self.id = session_id("claude", name)
        self._common = {"sessionId": name, "cwd": cwd, "isSidechain": bool(subagent), "agentId": subagent}

    def prompt(self, text):
        return self._add("user", [text])

    def reply(self, *texts):
        return self._add("assistant", [[{"type": "text", "text": text}] for text in texts])

    def call(self, name, output=None, **arguments):
        id = f"call{next(_seconds)}"
        self._add("assistant", [[{"type": "tool_use", "id": id, "name": name, "input": arguments}]])
        self._open_call = id
        return self if output is None else self.result(output)

    def result(self, output):
        return self._add(
            "user", [[{"type": "tool_result", "tool_use_id": self._open_call, "content": output}]]
        )

    def _add(self, role, contents):
        rows = []
        for content, n in zip(contents, _seconds, strict=False):
            at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=n)
            message = {"id": f"msg{n}", "role": role, "model": "claude-sonnet-4-5", "content": content}
            rows.append({"type": role, "uuid": f"u{n}", "timestamp": at.isoformat(), "message": message})
        write_rows(self.path, [row | self._common for row in rows], "a")
        return self


def search(sessions, text, limit=50):
    sessions.refresh()

    def work(index):
        catch_up(sessions, index)
        return find(sessions, index, Phrase(text), limit)

    with closing(text_index(sessions.watched)) as mending:
        return mending.run(work)


def snippets(sessions, text, limit=50):
    return ["".join(hit.snippet) for hit in search(sessions, text, limit)]
