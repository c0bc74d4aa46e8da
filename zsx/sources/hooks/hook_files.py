"""The two kinds of file that hold zsx's hooks. Each works on text, where None stands for no file."""

import json
import os
import re
import shlex
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from zsx.sources.hooks import json_text
from zsx.sources.signals import open_flag

_OURS = re.compile(r" -m zsx hooks notify \w+ ")
_AFTER_A_TOOL = ("PostToolUse", "AfterTool", "Interrupt")
_PLUGIN_MARK = "// Written by `zsx hooks install`"
_PLUGIN = (
    _PLUGIN_MARK
    + """. It tells zsx when a session waits for you, and answers nothing.
import { spawn } from "node:child_process"

const COMMAND = %s
const EVENTS = /^((permission|question)\\.(asked|replied|rejected)|session\\.idle)$/

const tell = (event) =>
  new Promise((done) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], { stdio: ["pipe", "ignore", "ignore"], timeout: 10000 })
    child.on("error", done).on("close", done)
    child.stdin.on("error", () => {}).end(JSON.stringify(event))
  })

// One at a time, so that an answer never overtakes its request.
let told = Promise.resolve()

export const Zsx = async () => ({
  event: async ({ event }) => {
    if (EVENTS.test(event.type)) told = told.then(() => tell(event)).catch(() => {})
  },
})
"""
)


class UnfitError(Exception):
    """The file cannot be changed safely. The message goes on from its name."""


def interpreter() -> list[str]:
    """Hooks run in the user's project, so neither that folder nor PYTHONPATH may supply modules."""
    # A virtual environment has several names for its Python, and the hooks should not change with the one used.
    usual = os.path.join(os.path.dirname(sys.executable), "python3")
    is_same = os.path.realpath(usual) == os.path.realpath(sys.executable)
    return [usual if is_same else sys.executable, "-E", "-P"]


class Commands(NamedTuple):
    """They need no environment. Once zsx is gone they still take their input, print nothing and succeed."""

    always: str
    if_asked: str  # it follows every tool call, so it starts Python only while a request is open

    @classmethod
    def of(cls, agent: str, signals: str) -> "Commands":
        notify = _quoted(*interpreter(), "-m", "zsx", "hooks", "notify", agent, signals)
        always = f"{notify} >/dev/null 2>&1 || cat >/dev/null 2>&1 || true"
        return cls(always, f"test -e {_quoted(open_flag(signals, agent))} && {always}")


def _quoted(*words: str) -> str:
    """Gemini CLI expands $NAME in its settings, even between quotes."""
    return shlex.join(words).replace("$", "$''")


class HookTable(NamedTuple):
    """JSON with `hooks.EVENT[].hooks[]`, as Claude Code, Codex and Gemini CLI all have it."""

    # With what each one's hook has besides its command.
    events: Mapping[str, Mapping[str, Any]]
    allows_comments: bool = False

    def added(self, text: str | None, commands: Commands) -> str:
        """Ours go last, or stay where they are: Codex remembers which hooks it trusts by their place."""
        text = text if text and text.strip() else "{}\n"
        wanted = {
            event: commands.if_asked if event in _AFTER_A_TOOL else commands.always for event in self.events
        }
        kept = {str(keys[1]): keys for keys in reversed(self.ours(text)) if keys[1] in self.events}
        for event, keys in kept.items():
            if self.at(text, [*keys, "command"]) != wanted[event]:
                text = json_text.replace(text, [*keys, "command"], wanted[event])
        for keys in reversed(self.ours(text)):
            if keys not in kept.values():
                text = self._without(text, keys)
        for event in (event for event in self.events if event not in kept):
            group = {"hooks": [{"type": "command", "command": wanted[event], **self.events[event]}]}
            if "hooks" not in self.at(text, []):
                text = json_text.append(text, [], "hooks", {event: [group]})
            elif event not in self.at(text, ["hooks"]):
                text = json_text.append(text, ["hooks"], event, [group])
            elif isinstance(self.at(text, ["hooks", event]), list):
                text = json_text.append(text, ["hooks", event], None, group)
            else:
                raise UnfitError(f"has a hooks.{event} that is not a list. Correct it")
        return text

    def removed(self, text: str | None) -> str | None:
        if not text or not text.strip():
            return text
        for keys in reversed(self.ours(text)):
            text = self._without(text, keys)
        return text

    def shown(self, text: str) -> str:
        """Settings hold keys and tokens, so a preview shows no value but ours."""
        values = ["command", *(value for extras in self.events.values() for value in extras.values())]
        values += [self.at(text, [*keys, "command"]) for keys in self.ours(text)] if text.strip() else []
        return json_text.masked(text, {json.dumps(value, ensure_ascii=False) for value in values})

    def at(self, text: str, keys: json_text.Keys) -> Any:
        try:
            value = json_text.parse(text, self.allows_comments)
        except json.JSONDecodeError as error:
            problem = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise UnfitError(f"is not valid JSON: {problem}. Correct it") from error
        except ValueError as error:
            raise UnfitError(f"cannot be edited safely: {error}. Correct it") from error
        for key in keys:
            value = value[key]
        return value

    def ours(self, text: str) -> list[json_text.Keys]:
        """Where they are."""
        settings = self.at(text, [])
        if not isinstance(settings, dict) or not isinstance(table := settings.get("hooks", {}), dict):
            raise UnfitError('is not a JSON object, or its "hooks" is not. Correct it')
        return [
            ["hooks", event, group_place, "hooks", place]
            for event, groups in table.items()
            for group_place, group in _objects(groups)
            for place, hook in _objects(group.get("hooks"))
            if isinstance(command := hook.get("command"), str) and _OURS.search(command)
        ]

    def _without(self, text: str, keys: json_text.Keys) -> str:
        """What held only this hook goes with it, unless there is a comment in it."""
        if json_text.holds_comment(text, keys):
            raise UnfitError("has a comment inside a hook of zsx's. Move the comment out of it")
        for outer in (keys[:3], keys[:2], keys[:1]):
            if len(self.at(text, keys[:-1])) > 1 or json_text.holds_comment(text, outer):
                break
            keys = outer
        return json_text.remove(text, keys)


class PluginFile:
    """A script of zsx's own among OpenCode's plug-ins."""

    def added(self, text: str | None, commands: Commands) -> str:
        if self.removed(text) is not None:
            raise UnfitError("was not written by zsx. Rename it")
        return _PLUGIN % json.dumps(commands.always)

    def removed(self, text: str | None) -> str | None:
        return None if text and text.startswith(_PLUGIN_MARK) else text

    def shown(self, text: str) -> str:
        return text


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    listed = enumerate(items) if isinstance(items, list) else ()
    return [(place, item) for place, item in listed if isinstance(item, dict)]
