"""How each program is pointed at the mock model, and given a long session to open."""

import json
import re
import subprocess
import sys
import uuid
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import tomlkit

from bench.content import conversation
from bench.model import SHORT_REPLY
from bench.scratch import PEERS, ZSX, environment
from zsx.core import events as ev
from zsx.core.usage import Tokens
from zsx.core.values import Text
from zsx.store.journal import Journal, new_id
from zsx.store.log import Log

_KEY = "made-up-key"
_WINDOW = 100_000_000  # so that none compacts
_AT, _AT_MS = "2026-11-02T10:00:00.000Z", 1_793_613_600_000


class Program:
    name: str
    command: tuple[str, ...]
    ready = "mock"  # on its first usable screen

    def __init__(self, home: Path) -> None:
        self.home, self.project, self.environment = home, home / "project", environment(home)
        self.project.mkdir(parents=True)
        self.run("git", "init", "-q")

    def use(self, url: str) -> None:
        """Before each run."""

    def with_history(self, messages: int) -> list[str]:
        """The command that opens such a session."""
        raise NotImplementedError

    def run(self, *command: str) -> None:
        subprocess.run(
            command, env=self.environment, cwd=self.project, input=b"", capture_output=True, check=True
        )

    def write(self, name: str, text: str) -> str:
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return str(path)


class Empty(Program):
    name = "empty Textual app"
    command = (
        sys.executable,
        "-c",
        "from textual.app import App\nfrom textual.widgets import Input\n"
        "class Empty(App):\n    def compose(self):\n        yield Input(placeholder='mock')\n"
        "Empty().run()",
    )


class Zsx(Program):
    name = "zsx"
    command = (ZSX,)

    def use(self, url: str) -> None:
        self.write("zsx/config.toml", f'model = "local/mock"\nproviders.local.base_url = "{url}"\n')
        with self._log() as log:  # or the last run's keys would come back
            for key in log.drafts():
                log.save_draft(key, "")

    def with_history(self, messages: int) -> list[str]:
        events: list[ev.StoredEvent] = [ev.SessionStarted(str(self.project), "local/mock")]
        for prompt, reply in conversation(messages):
            events += [ev.TurnStarted(), ev.UserMessage(prompt), ev.StepStarted(1)]
            events += [ev.AssistantMessage((Text(reply),)), ev.UsageRecorded("local/mock", Tokens(10, 10))]
            events.append(ev.TurnEnded("success"))
        with self._log() as log:
            journal = Journal(log, new_id(), lambda _: None)
            journal.record(*events)
        return [ZSX, "open", journal.state.id]

    def with_sessions(self, count: int) -> "Zsx":
        for _ in range(count):
            self.with_history(20)
        return self

    def _log(self) -> "closing[Log]":
        return closing(Log(self.home / "zsx" / "zsx.db"))


class Pi(Program):
    name = "pi"
    command = (str(PEERS / "pi"), "--provider", "mock", "--model", "mock")

    def use(self, url: str) -> None:
        self.environment["PI_OFFLINE"] = "1"
        models = [{"id": "mock", "contextWindow": _WINDOW, "maxTokens": 100_000}]
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": _KEY, "models": models}
        self.write(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))

    def with_history(self, messages: int) -> list[str]:
        nothing = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
        by_model = {"role": "assistant", "api": "openai-completions", "provider": "mock", "model": "mock"}
        by_model |= {
            "stopReason": "stop",
            "usage": nothing | {"totalTokens": 0, "cost": nothing | {"total": 0}},
        }
        head = {"type": "session", "version": 3, "id": str(uuid.uuid4()), "cwd": str(self.project)}
        records, parent = [head], None
        for turn in conversation(messages):
            for author, text in zip([{"role": "user"}, by_model], turn, strict=True):
                message = author | {"content": [{"type": "text", "text": text}], "timestamp": _AT_MS}
                ids = {"parentId": parent, "id": (parent := f"{len(records):08x}")}
                records.append({"type": "message", **ids, "message": message})
        file = self.write(f"{messages}.jsonl", _lines(each | {"timestamp": _AT} for each in records))
        return [*self.command, "--session", file]


class Codex(Program):
    name = "Codex"
    command = (str(PEERS / "codex"),)
    ready = "›"

    def use(self, url: str) -> None:
        self.environment["MOCK_KEY"] = _KEY
        provider = {"name": "mock", "base_url": url, "env_key": "MOCK_KEY", "wire_api": "responses"}
        config = {"model": "mock", "model_provider": "mock", "check_for_update_on_startup": False}
        trusted = {str(self.project): {"trust_level": "trusted"}}
        tables = {"model_providers": {"mock": provider}, "projects": trusted}
        self.write(".codex/config.toml", tomlkit.dumps(config | tables))

    def with_history(self, messages: int) -> list[str]:
        """Codex records one turn itself, and that is the pattern of the others."""
        self.run(*self.command, "exec", "PROMPT")
        path = max((self.home / ".codex/sessions").rglob("*.jsonl"), key=lambda each: each.stat().st_mtime)
        lines = path.read_text().splitlines()
        marks = ('"task_started"', '"task_complete"', '"PROMPT"', f'"{SHORT_REPLY}"')
        pattern = "\n".join(line for line in lines[1:] if any(mark in line for mark in marks))
        records = [json.loads(line) for line in lines]
        session = records[0]["payload"]["id"]
        ids = re.compile(rf"(?!{session})([\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{6}})[\da-f]{{6}}")
        for number, (prompt, reply) in enumerate(conversation(messages), 2):
            turn = ids.sub(rf"\g<1>{number:06x}", pattern).replace('"m1"', f'"m{number}"')
            turn = turn.replace(marks[2], json.dumps(prompt)).replace(marks[3], json.dumps(reply))
            for record in map(json.loads, turn.split("\n")):
                record.pop("metadata", None)
                records.append(record | {"ordinal": len(records)})
        path.write_text(_lines(records))
        return [*self.command, "resume", session]


class OpenCode(Program):
    name = "OpenCode"
    command = (str(PEERS / "opencode"),)
    ready = "Ask anything"

    def use(self, url: str) -> None:
        for download in ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            self.environment[f"OPENCODE_DISABLE_{download}"] = "1"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": _KEY},
            "models": {"mock": {"name": "mock", "limit": {"context": _WINDOW, "output": 100_000}}},
        }
        config = {"autoupdate": False, "model": "mock/mock", "enabled_providers": ["mock"]}
        self.write(".config/opencode/opencode.json", json.dumps(config | {"provider": {"mock": provider}}))

    def with_history(self, messages: int) -> list[str]:
        session, folder, entries = f"ses_{messages:026}", str(self.project), list[dict[str, Any]]()
        model = {"providerID": "mock", "modelID": "mock"}
        tokens = {"input": 1, "output": 1, "reasoning": 0, "cache": {"read": 0, "write": 0}}
        by_model = model | {"role": "assistant", "mode": "build", "finish": "stop", "cost": 0}
        by_model |= {"tokens": tokens, "path": {"cwd": folder, "root": folder}}

        def add(text: str, info: dict[str, Any]) -> str:
            id, at = f"{messages:013}{len(entries):013}", _AT_MS + len(entries)
            info = info | {"id": f"msg_{id}", "sessionID": session, "agent": "build"}
            part = {
                "id": f"prt_{id}",
                "sessionID": session,
                "messageID": info["id"],
                "type": "text",
                "text": text,
            }
            entries.append({"info": info | {"time": {"created": at, "completed": at}}, "parts": [part]})
            return info["id"]

        for prompt, reply in conversation(messages):
            add(reply, by_model | {"parentID": add(prompt, {"role": "user", "model": model})})
        info = {"id": session, "slug": "long", "title": "long", "projectID": "global", "directory": folder}
        info |= {"version": "1.19.5", "time": {"created": _AT_MS, "updated": _AT_MS}}
        self.run(
            *self.command, "import", self.write("long.json", json.dumps({"info": info, "messages": entries}))
        )
        return [*self.command, "--session", session]


def _lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
