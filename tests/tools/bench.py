"""A toolbox on a scratch project, with the agent's side written down."""

import asyncio

import psutil

from zsx.core.tools import ToolOutcome
from zsx.core.values import ToolCall
from zsx.tools.jobs import Jobs
from zsx.tools.permissions.policy import Policy
from zsx.tools.toolbox import Toolbox
from zsx.tools.workspace import Workspace


class Bench:
    def __init__(self, project, folder, earlier=None):
        self.recorded, self.shown, self.ended, self.tails, self.served = [], [], [], [], []
        self.workspace = Workspace(project, frozenset({"MADE_UP_KEY"}), "s1")
        self.jobs = Jobs(
            self.workspace,
            folder,
            lambda event: self.record(event),
            self.shown.append,
            lambda *end: self.ended.append(end),
            earlier=earlier,
        )
        self.toolbox = Toolbox(self.workspace, self.jobs, self)

    def prepare(self, name, mode="auto", allow=(), deny=(), **arguments):
        policy = Policy(self.workspace.root, mode, allow, deny)
        return self.toolbox.prepare(ToolCall("c1", name, arguments), policy)

    async def run(self, name, **arguments):
        return await self.approve(self.prepare(name, **arguments))

    async def output(self, name, **arguments):
        return (await self.run(name, **arguments)).output

    async def approve(self, prepared):
        return await prepared.run(self.tails.append)

    def record(self, event):
        self.recorded.append(event)

    def record_change(self, change, contents):
        pass

    async def ask(self, call, question, options):
        self.served.append((call.id, question, options))
        return ToolOutcome("blue")

    async def task(self, prompt, role, background):
        self.served.append((prompt, role, background))
        return ToolOutcome("report")

    def remember(self, text, kind, cites, replaces):
        self.served.append((text, kind, cites, replaces))
        return ToolOutcome("saved")


async def until(condition):
    async with asyncio.timeout(20):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


async def written_pid(path):
    return int(await until(lambda: path.exists() and path.read_text().strip()))


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def make_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
