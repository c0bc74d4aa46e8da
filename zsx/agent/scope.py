"""What the main agent of a session shares with its subagents."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from zsx.agent.configuration import layers_at
from zsx.agent.lessons import LessonBook
from zsx.agent.requests import Requests
from zsx.config.endpoints import key_variables, require_key, resolve
from zsx.config.folders import Folders
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.figures import dollars
from zsx.core.model import Model
from zsx.core.usage import TICKS_PER_DOLLAR
from zsx.core.values import Terms
from zsx.providers.connect import connect
from zsx.providers.prices import look_up
from zsx.providers.tariffs import ModelFacts
from zsx.store.journal import Journal
from zsx.tools.jobs import Jobs
from zsx.tools.mcp.servers import Servers
from zsx.tools.permissions.policy import Policy
from zsx.tools.workspace import Workspace


@dataclass(frozen=True)
class Connection:
    name: str
    model: Model
    facts: ModelFacts


class Scope:
    def __init__(
        self,
        root: Journal,
        folders: Folders,
        on_job_end: Callable[[ev.JobEnded, object], None],
    ) -> None:
        self.root = root
        self.terms = Terms()  # of the latest prompt
        self.cwd = Path(root.state.cwd)
        self._folders = folders
        self.workspace = Workspace(self.cwd, frozenset(), root.state.id, root.state.worktree)
        self.reload_settings()
        output = folders.job_output(root.state.id)
        self.jobs = Jobs(self.workspace, output, root.record, root.show, on_job_end, earlier=root.state.jobs)
        self.servers = Servers(self.workspace, output)
        self.requests = Requests(root)
        self.lessons = LessonBook(root.log, self.cwd, lambda: self.settings)
        self._connections: dict[object, Connection] = {}
        self._spent_before_prompt = root.state.usage.total.cost_ticks

    def reload_settings(self) -> None:
        self.layers = layers_at(self._folders, self.cwd)
        self.settings = self.layers.settings
        self.workspace.hidden_variables |= key_variables(self.settings) | key_variables(self.layers.users)

    def warn_of_untrusted(self) -> None:
        if self.layers.waiting and self.layers.warning not in self.root.state.warnings:
            self.root.record(ev.SystemNote("warning", self.layers.warning))

    def warn_of_unpriced(self, model: str) -> None:
        if self.max_cost and not self.connection(model).facts.is_priced:
            warning = f"The price of {model} is unknown, so the budget may not hold. Set it in config.toml."
            if warning not in self.root.state.warnings:
                self.root.record(ev.SystemNote("warning", warning))

    async def start_servers(self) -> None:
        if self.settings.mcp or self.servers.by_name:
            for note in await self.servers.update(self.settings.mcp, self.root.state.warnings):
                self.root.record(note)

    def policy(self) -> Policy:
        """The rules as they stand now. Subagents get the same ones, so they never have more permission."""
        rules, state = self.settings.permissions, self.root.state
        return Policy(self.workspace.root, state.mode, [*rules.allow, *state.allowed], rules.deny)

    def connection(self, model: str) -> Connection:
        endpoint = resolve(self.settings, model)
        require_key(endpoint.provider)
        stall_timeout = self.settings.limits.stall_timeout
        if (key := (endpoint, stall_timeout)) not in self._connections:
            client = connect(endpoint, stall_timeout_s=stall_timeout)
            self._connections[key] = Connection(endpoint.name, client, look_up(endpoint))
        return self._connections[key]

    @property
    def max_steps(self) -> int:
        return self.terms.max_steps or self.settings.limits.max_steps

    @property
    def max_cost(self) -> float | None:
        return self.terms.max_cost or self.settings.limits.max_cost

    def require_key(self) -> None:
        """Whoever sends a prompt may have a key that the worker's own environment lacks."""
        provider = resolve(self.settings, self.root.state.model).provider
        if provider.key_missing:
            raise UsageError(
                f"{provider.name} needs a key, and {provider.api_key_env} was not set where this session's"
                f" worker started. End it with `zsx stop {self.root.state.id[:8]} --jobs`, export the key,"
                " and send the prompt again."
            )

    def start_budget(self, terms: Terms) -> None:
        self.terms = terms
        self._spent_before_prompt = self.root.state.usage.total.cost_ticks

    def over_budget(self) -> str | None:
        """Why the work must stop, once it must."""
        spent = self.root.state.usage.total.cost_ticks - self._spent_before_prompt
        if self.max_cost is None or spent < self.max_cost * TICKS_PER_DOLLAR:
            return None
        return f"Stopped at the budget of ${self.max_cost:g}, after {dollars(spent)}."

    def count_lessons(self) -> None:
        self.lessons.mark_stale()
        if (counts := self.lessons.counts()) != self.root.state.lessons:
            self.root.record(ev.LessonsCounted(counts))

    async def close(self) -> None:
        await asyncio.gather(self.jobs.close(), self.servers.close())
        self.lessons.close()
        for connection in self._connections.values():
            await connection.model.close()
