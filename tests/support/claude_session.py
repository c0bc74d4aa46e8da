"""Writes a session as Claude Code does, for tests of all that is done with watched sessions."""

import json
import subprocess
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

MODEL = "claude-sonnet-4-5"


class ClaudeSession:
    """Each reply uses 100 input tokens, and 10 of output unless told otherwise."""

    def __init__(self, cwd="/work/shop", *, root=None, id=None, at=None, agent=None):
        self.cwd, self.id, self._agent, self.at = str(cwd), id or str(uuid.uuid4()), agent, at
        self.root = Path(root or Path.home() / ".claude")
        folder = self.root / "projects" / self.cwd.replace("/", "-")
        self.path = folder / (f"{self.id}/subagents/agent-{agent}.jsonl" if agent else f"{self.id}.jsonl")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._last = None

    def subagent(self, name):
        return ClaudeSession(self.cwd, root=self.root, id=self.id, at=self.at, agent=name)

    def line(self, type, message, **fields):
        self.at = self.at and self.at + 1
        row = {"type": type, "parentUuid": self._last, "uuid": str(uuid.uuid4()), "sessionId": self.id}
        row |= {"cwd": self.cwd, "version": "2.1.358", "message": {"role": type, **message}, **fields}
        row["timestamp"] = datetime.fromtimestamp(self.at or time.time(), UTC).isoformat()
        self._last = row["uuid"]
        row |= {"isSidechain": True, "agentId": self._agent} if self._agent else {}
        return json.dumps(row, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def prompt(self, text):
        return self.append(self.line("user", {"content": text}, promptSource="typed"))

    def reply(self, text, output=10):
        return self._respond({"type": "text", "text": text}, "end_turn", output)

    def call(self, id, name="Bash", **arguments):
        return self._respond({"type": "tool_use", "id": id, "name": name, "input": arguments}, "tool_use", 10)

    def result(self, id, output="done", **details):
        content = [{"type": "tool_result", "tool_use_id": id, "content": output}]
        return self.append(self.line("user", {"content": content}, toolUseResult=details))

    def turn(self, prompt, reply="Done.", output=10):
        return self.prompt(prompt).reply(reply, output)

    def edit(self, path):
        id = f"edit-{uuid.uuid4()}"
        return self.call(id, "Edit", file_path=str(path), old_string="a", new_string="b").result(id)

    def copy_of(self, other):
        """As older versions fork: the same rows under a new session id, with nothing to mark them."""
        return self.append(other.path.read_bytes().replace(other.id.encode(), self.id.encode()))

    @contextmanager
    def running(self, status="busy"):
        """A process that is registered as the session's. Its entry stays behind, as after a kill."""
        with subprocess.Popen(["sleep", "300"]) as process:
            try:
                self._pid = process.pid
                self.set_status(status)
                yield process
            finally:
                process.kill()

    def set_status(self, status, pid=None):
        now, self._pid = time.time_ns() // 1_000_000, pid or self._pid
        entry = {"pid": self._pid, "sessionId": self.id, "startedAt": now, "status": status}
        (folder := self.root / "sessions").mkdir(exist_ok=True)
        (draft := folder / f"{self._pid}.new").write_text(json.dumps(entry | {"statusUpdatedAt": now}))
        draft.replace(folder / f"{self._pid}.json")

    def _respond(self, block, stop_reason, output):
        message = {
            "id": f"msg_{uuid.uuid4()}",
            "model": MODEL,
            "content": [block],
            "stop_reason": stop_reason,
        }
        usage = {"input_tokens": 100, "output_tokens": output}
        return self.append(self.line("assistant", message | {"usage": usage}))
