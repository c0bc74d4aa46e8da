"""Jobs and subagents as one list: the work that sessions have going on beside their turns."""

from collections.abc import Iterable
from typing import NamedTuple

from zsx.core.commands import KillJob, StopSubagent
from zsx.core.runtime import Job, SessionRuntime, Subagent
from zsx.core.text import one_line


class Work(NamedTuple):
    session: SessionRuntime
    item: Job | Subagent

    @property
    def kind(self) -> str:
        return "job" if isinstance(self.item, Job) else "subagent"

    @property
    def name(self) -> str:
        return self.item.command if isinstance(self.item, Job) else self.item.name

    @property
    def is_running(self) -> bool:
        return self.item.running if isinstance(self.item, Job) else self.item.active

    @property
    def ended_at(self) -> int:
        return self.item.ended_at or self.item.started_at

    @property
    def last_line(self) -> str:
        """Of a running job's output, as far as its worker has told."""
        return one_line(self.session.live.job_output.get(self.item.id, "").rstrip().rpartition("\n")[2], 100)

    @property
    def stop_command(self) -> KillJob | StopSubagent:
        return (KillJob if isinstance(self.item, Job) else StopSubagent)(self.item.id)

    @property
    def is_foreign(self) -> bool:
        """Another agent has started it."""
        return self.session.is_watched or work_in(self.session.own_work, self.item.id) is None

    def why_unstoppable(self, agent: str) -> str:
        """For foreign work. `agent` is what people call its agent."""
        if self.session.is_driven:
            return f"This {self.kind} belongs to {agent}. Ask it to stop it."
        return f"This {self.kind} belongs to {agent}, which zsx only watches. Stop it there."


def work_in(session: SessionRuntime, id: str) -> Work | None:
    item = session.jobs.get(id) or session.subagents.get(id)
    return Work(session, item) if item else None


def all_work(sessions: Iterable[SessionRuntime], ended_since: int = 0) -> list[Work]:
    """What runs, and then what has ended; each with the latest first."""
    running, ended = [], []
    for state in sessions:
        items: list[Job | Subagent] = [*state.jobs.values(), *state.subagents.values()]
        for work in (Work(state, item) for item in items):
            if work.is_running:
                running.append(work)
            elif work.ended_at >= ended_since:
                ended.append(work)
    running.sort(key=lambda work: -work.item.started_at)
    return running + sorted(ended, key=lambda work: -work.ended_at)
