"""The backend as a front end uses it: real sessions, workers, log and processes, on the scripted server."""

import json
import re
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import psutil
import pytest
import tomlkit

from tests.support.model_server import PROTOCOLS, ModelServer
from zsx.agent.options import WorkerOptions
from zsx.core import events as ev
from zsx.core.commands import Prompt
from zsx.sessions.board import Board
from zsx.sessions.host import Sessions

MODEL = "local/scripted"
ZSX = (sys.executable, "-m", "zsx")
WAIT_FOR_GO = "until [ -e go ]; do sleep 0.02; done"
# The pid is a grandchild's, so it dies only if the whole group is ended.
HANG = "sleep 300 & echo $! > pid; echo started; wait"


def until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the state that was waited for never came"
        time.sleep(0.005)
    return value


def written_pid(path):
    return int(until(lambda: path.exists() and path.read_text().strip()))


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Rig:
    """Methods act on `session`, the latest one started, unless they are given another."""

    def __init__(self, folders, project, protocol, stack, options=None):
        self.folders, self.project, self._stack = folders, project, stack
        self.defer = stack.enter_context
        self.server = stack.enter_context(ModelServer())
        self.script, self.requests = self.server.script, self.server.requests
        self._config = {
            "model": MODEL,
            "providers": {"local": {"protocol": protocol, "base_url": self.server.base_url(protocol)}},
            "models": {MODEL: {"context_window": 50_000, "input_price": 3, "output_price": 15}},
        }
        self.configure(review={"enabled": False}, lessons={"from_corrections": False})
        self.sessions = stack.enter_context(closing(Sessions(folders, options)))
        self.board = Board(self.sessions)
        self.failures = []
        self.session = None

    def configure(self, **tables):
        for name, table in tables.items():
            self._config[name] = self._config.get(name, {}) | table if isinstance(table, dict) else table
        self.folders.config.mkdir(exist_ok=True)
        self.folders.config_file.write_text(tomlkit.dumps(self._config))

    def add_providers(self, **options):
        """Name a provider after each protocol, and give a model of each, such as "gemini/scripted"."""
        options["api_key_env"] = ""  # two of the names are built in
        self.configure(
            providers={p: {"protocol": p, "base_url": self.server.base_url(p), **options} for p in PROTOCOLS}
        )
        return [f"{protocol}/scripted" for protocol in PROTOCOLS]

    def use_key(self, variable):
        self.configure(providers={"local": self._config["providers"]["local"] | {"api_key_env": variable}})

    def start(self, prompt=None, mode="auto", cwd=None):
        self.session = self.sessions.create(cwd or self.project, MODEL, mode)
        if prompt:
            self.send(Prompt(prompt))
        return self.session

    def send(self, *commands):
        for command in commands:
            self.sessions.send(self.session, command)

    def turn(self, prompt, *steps, mode="auto"):
        """Run a prompt until the worker leaves, in a new session if there is none."""
        self.script(*steps)
        if self.session is None:
            self.start(mode=mode)
        self.send(Prompt(prompt))
        return self.settle()

    def wait(self, condition):
        """What `condition` gives for the state that a screen would show, once that is true."""

        def look():
            self.failures += self.board.drain().failures
            return condition(self.board.get(self.session))

        return until(look)

    def caught_up(self):
        """The board's state, once it has heard of all that is in the log now."""
        head = self.sessions.runtime(self.session).seq
        return self.wait(lambda state: state.seq >= head and state)

    def settle(self):
        until(lambda: not self.sessions.workers.is_linked(self.session))
        return self.wait(lambda state: state)

    def open_request(self):
        return self.wait(lambda state: state.requests)[0].request

    def streamed(self, text):
        self.wait(lambda state: state.live.reply and "".join(state.live.reply.text) == text)

    def events(self, kind, session=None):
        return [record.event for record in self.sessions.log.read(session or self.session, only=[kind])]

    def outputs(self, session=None):
        return [result.output for result in self.events(ev.ToolResult, session)]

    def outcomes(self):
        return [ending.outcome for ending in self.events(ev.TurnEnded)]

    def notes(self, kind):
        return [f"{note.message}\n{note.detail}" for note in self.events(ev.SystemNote) if note.kind == kind]

    @contextmanager
    def refusing(self, event_type):
        """Meanwhile, the database fails every write of one type of event."""
        database = self.sessions.log.database
        database.rows(
            f"CREATE TRIGGER refusal BEFORE INSERT ON events WHEN NEW.type = '{event_type}'"
            " BEGIN SELECT RAISE(ABORT, 'no room'); END"
        )
        yield
        database.rows("DROP TRIGGER refusal")

    def spawn(self, *arguments, program=ZSX, **options):
        usual = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        usual |= {"cwd": self.project, "encoding": "utf-8", "start_new_session": True}
        process = self._stack.enter_context(subprocess.Popen([*program, *arguments], **usual | options))
        self._stack.callback(process.kill)
        return process

    def zsx(self, *arguments, status=0, input=None, **options):
        """The command's stdout and stderr."""
        process = self.spawn(*arguments, **options | ({} if input is None else {"stdin": subprocess.PIPE}))
        out, err = process.communicate(input, timeout=60)
        assert process.returncode == status and not re.search("Traceback|Exception", err), err[-2000:]
        return out, err

    def json(self, *arguments, **options):
        return json.loads(self.zsx(*arguments, "--json", **options)[0])

    def adopt(self):
        """Turn to the session that another process has started."""
        streams = until(
            lambda: [stream for stream in self.sessions.log.streams() if stream.kind == "session"]
        )
        (self.session,) = (stream.id for stream in streams)
        return self.session


@pytest.fixture
def protocol():
    return PROTOCOLS[0]


on_every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


@pytest.fixture
def rig(folders, project, protocol, request):
    """A test that expects a worker to fail takes the message out of `failures`."""
    options = WorkerOptions(is_detached=bool(request.node.get_closest_marker("detached")))
    with ExitStack() as stack:
        rig = Rig(folders, project, protocol, stack, options)
        yield rig
    assert (rig.server.rejections, rig.failures) == ([], []), (rig.server.rejections, rig.failures)
