"""The mock interface, with Claude Code's transcript and registry. `/clear` starts another conversation."""

import os
import sys
from pathlib import Path

from tests.support.claude_session import ClaudeSession
from tests.support.mock_tui import LIMIT, MockTui

_SCRIPT = """#!{node}
import sys
sys.path.insert(0, {root!r})
from tests.support.mock_claude import MockClaude
MockClaude(sys.argv[1:]).run()
"""


def install(folder):
    """As `claude`, a script of node's by its arguments. Gives the folder, for PATH."""
    folder.mkdir()
    (folder / "node").symlink_to(Path(sys.executable).resolve())
    (folder / "claude").write_text(_SCRIPT.format(node=folder / "node", root=str(Path(__file__).parents[2])))
    (folder / "claude").chmod(0o755)
    return folder


class MockClaude(MockTui):
    """`--name=NAME` names its log, in HOME. With `--bare` it keeps no registry, as older versions do."""

    def __init__(self, arguments):
        name = next((word[7:] for word in arguments if word.startswith("--name=")), "claude")
        super().__init__(Path.home() / name)
        self.record(arguments=arguments)
        self._registers, self._calls = "--bare" not in arguments, 0
        self._open(arguments[arguments.index("--resume") + 1] if "--resume" in arguments else None)

    def _open(self, id):
        self.session = ClaudeSession(Path.cwd(), id=id)
        self.record(conversation=self.session.id)
        self._say("idle")

    def _say(self, status):
        if self._registers:
            self.session.set_status(status, os.getpid())

    def on_submit(self, text):
        if not text.startswith(("/clear", "/resume")):
            self._say("busy")
            self.session.prompt(text)

    def begin(self, text):
        if text.startswith(("/clear", "/resume")):
            self.prompt, self.history = None, []
            self._open(text.partition(" ")[2] or None)
        else:
            super().begin(text)

    def on_menu(self, menu):
        self._calls += 1
        self.session.call(f"call{self._calls}", command=menu.subject)
        self._say("waiting")

    def on_choice(self, menu, labels):
        self.session.result(f"call{self._calls}", ", ".join(labels))

    def on_turn_end(self, why, reply):
        if why in ("done", "exit"):
            self.session.reply(reply)
        elif reply != LIMIT:
            self.session.append(self.session.line("user", {"content": "[Request interrupted by user]"}))
        self._say("idle")
