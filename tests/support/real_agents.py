"""The real Claude Code and Codex, offline, each in a window of a private tmux server."""

import json
import os
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.model_steps import Call, RawCall
from tests.support.multiplexers import comes_true, private_tmux

KEY = "made-up-key"
# It runs until the test makes the file that it is given.
HELD = 'touch "$1.started"; until [ -e "$1" ]; do sleep 0.05; done; echo "$1 is over"\n'
_CODEX_CONFIG = """
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_mode = "workspace-write"
sandbox_workspace_write.exclude_slash_tmp = true  # or its sandbox leaves an empty .git there
approval_policy = "on-request"
model_providers.mock = {{ name = "mock", base_url = "{url}/v1", env_key = "MOCK_API_KEY", wire_api = "responses" }}
projects."{project}".trust_level = "trusted"
"""


@contextmanager
def tmux_server():
    """Gives a function that runs a command on it. A program's last screen stays, to say why it ended."""
    with private_tmux() as tmux:
        tmux("-f", os.devnull, "new", "-d", "-x", "120", "-y", "36", ";", "set", "-g", "remain-on-exit", "on")
        yield tmux


class Window:
    def __init__(self, tmux, name, project, *command):
        self._tmux, self._name = tmux, name
        pid = tmux("new-window", "-d", "-n", name, "-c", str(project), "-P", "-F", "#{pane_pid}", *command)
        self.process = psutil.Process(int(pid))

    def kill(self, name):
        """The program, and those of its processes that bear this name. Commands that it ran live on."""
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                if process is self.process or process.name().startswith(name):
                    process.kill()

    def screen(self, *options):
        return self._tmux("capture-pane", "-p", "-t", self._name, *options)

    def see(self, text):
        assert comes_true(lambda: text in self.screen(), 90), f"never shown: {text}\n{self.screen()}"

    def press(self, *keys):
        self._tmux("send-keys", "-t", self._name, *keys)

    def submit(self, text):
        """An Enter that comes too soon after the text is taken for part of a paste."""
        self.press("-l", text)
        self.see(text)
        self.press("End", "Enter")


class Claude:
    name = "claude"
    asks = "Do you want to proceed?"
    resume = ("--continue",)
    waits_for_subagents = False

    def set_up(self, project, url):
        """Gives the command that starts it."""
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY]},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        (Path.home() / ".claude.json").write_text(json.dumps(state))
        return [
            "env",
            f"ANTHROPIC_BASE_URL={url}",
            f"ANTHROPIC_API_KEY={KEY}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
            "DISABLE_AUTOUPDATER=1",
            "claude",
            "--permission-mode=manual",
            "--allowedTools=Bash(sh free.sh:*),Agent",
        ]

    def get_ready(self, window):
        window.see("? for shortcuts")

    def shell(self, command, guarded=False, background=False):
        return Call("Bash", command=command, run_in_background=background)

    def delegate(self, name, task):
        return [Call("Agent", description=name, prompt=task, subagent_type="general-purpose")]


class Codex:
    name = "codex"
    asks = "Would you like to run the following command?"
    resume = ("resume", "--last")
    waits_for_subagents = True

    def __init__(self, *options):
        self._options = options

    def set_up(self, project, url):
        (Path.home() / ".codex").mkdir()
        (Path.home() / ".codex" / "config.toml").write_text(_CODEX_CONFIG.format(url=url, project=project))
        return ["env", f"MOCK_API_KEY={KEY}", "codex", *self._options]

    def get_ready(self, window):
        choice = "2. Trust all and continue"
        window.see(choice)
        for _ in range(5):  # it drops keys that come just as the question appears
            window.press("2", "Enter")
            if comes_true(lambda: choice not in window.screen(), 5):
                break
        window.see("? for shortcuts")

    def shell(self, command, guarded=False, background=False):
        arguments = {"cmd": command, "login": False, "yield_time_ms": 250 if background else 30_000}
        if guarded:
            arguments |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        return RawCall("exec", f"text(await tools.exec_command({json.dumps(arguments)}));")

    def delegate(self, name, task):
        spawn = Call("spawn_agent", task_name=name, message=task, fork_turns="none")
        return [spawn, Call("wait_agent", timeout_ms=600_000)]
