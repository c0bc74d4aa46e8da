"""One agent, main or sub: its log, its history and its tools."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from zsx.agent.images import Images
from zsx.agent.instructions import instructions_for
from zsx.agent.lessons import corrections
from zsx.agent.lessons.giving import hand_over
from zsx.agent.roles import Role, task_roles
from zsx.agent.scope import Scope
from zsx.agent.system_prompt import system_prompt
from zsx.core import events as ev
from zsx.core.commands import Compact
from zsx.core.errors import UsageError
from zsx.core.model import ModelRequest, ToolSpec
from zsx.core.repair import Repairer
from zsx.core.size import data_tokens
from zsx.core.stretches import Stretch, settled
from zsx.core.tools import ToolError, ToolOutcome
from zsx.core.values import LessonKind, Request, ToolCall
from zsx.store.histories import KeptHistory
from zsx.store.journal import Journal, new_id
from zsx.tools.toolbox import Toolbox

_PLAN_MODE = "Plan mode is on: read and propose. Edits and commands are denied."
_WORK_MODE = "Plan mode is off: edits and commands are possible again."


class Delegator(Protocol):
    async def delegate(self, parent: "Agent", prompt: str, role: str, background: bool) -> ToolOutcome: ...


class Agent:
    """Its `record`, `record_change`, `ask`, `task` and `remember` are the AgentServices that its tools call."""

    def __init__(
        self, scope: Scope, journal: Journal, role: Role, subagents: Delegator, depth: int = 0
    ) -> None:
        self.scope = scope
        self.journal = journal
        self.state = journal.state
        self.role = role
        self.depth = depth
        self.toolbox = Toolbox(scope.workspace, scope.jobs, self, role.tools, scope.servers, self._roles)
        self._subagents = subagents
        self.history = KeptHistory(journal.log, self.state).current
        self.compaction_order: Compact | None = None  # the user's, until the next step
        self._images = Images(journal.log)
        self._repairer = Repairer()
        self._settled: list[Stretch] = []
        self._offered: Sequence[ToolSpec] | None = None
        self._digest = ""  # of those

    @property
    def subagent_id(self) -> str | None:
        return self.state.id if self.depth else None

    @property
    def can_ask(self) -> bool:
        return self.role.can_ask and self.scope.terms.can_ask

    @property
    def wanted_model(self) -> str:
        return self.role.model or self.scope.root.state.model

    def retire(self) -> None:
        """It is part of reference cycles, which would keep all that it was sent until a full collection."""
        del self.history, self._repairer, self._settled, self._images

    def _roles(self) -> dict[str, str]:
        return {name: role.description for name, role in task_roles(self.scope.settings).items()}

    def model_request(self) -> ModelRequest:
        history, session = self.history(), self.scope.root.state
        effort = session.effort if self.wanted_model == session.model else None  # it was picked for that one
        messages = self._images.filled_in(history.messages(self._repairer.repaired))
        self._settled = settled(messages, self._settled)
        return ModelRequest(
            history.system, messages, self._offered or (), self.state.id, effort, self._settled
        )

    def offer_tools(self) -> None:
        """Fix the tools of the next step. They count towards its size, and signed reasoning is bound to them."""
        if (specs := self.toolbox.specs) != self._offered:
            self._offered, self._digest = list(specs), f"{zlib.crc32(msgspec.json.encode(specs)):08x}"
        if self._digest != self.history().tools.digest:
            self.record(ev.ToolsOffered(self._digest, {spec.name: data_tokens(spec) for spec in specs}))

    def refresh_system_prompt(self) -> None:
        scope, history = self.scope, self.history()
        if self.depth:
            scope.count_lessons()  # its parent may have changed a cited file
        instructions = instructions_for(Path(scope.root.state.cwd), scope.policy(), scope.lessons.vouched)
        base = system_prompt(self.role.prompt, scope.root.state, instructions.sections)
        given = hand_over(scope.lessons, base, history, self.state, scope.settings.lessons.max_tokens)
        events: list[ev.StoredEvent] = [*given.notes]
        if given.system != history.system:
            events.append(ev.SystemPromptSet(given.system))
            events += [] if self.depth else [ev.SystemNote("warning", each) for each in instructions.warnings]
        ids = tuple(lesson.id for lesson in given.lessons)
        if ids != self.state.lessons_given:
            events.append(ev.LessonsGiven(ids))
        if events:
            self.journal.record(*events)
        scope.lessons.mark_used(given.lessons)

    def heed_corrections(self) -> None:
        if (
            not self.depth
            and self.scope.settings.lessons.from_corrections
            and corrections.is_corrected(self.state)
        ):
            self.record(corrections.NOTE)

    def tell_mode(self) -> None:
        """Only plan mode changes how the model should work. A note, unlike the system prompt, keeps the cache."""
        planning = self.scope.root.state.mode == "plan"
        if planning != (self.history().mode_note == _PLAN_MODE):
            self.record(ev.SystemNote("mode", _PLAN_MODE if planning else _WORK_MODE, for_model=True))

    def record(self, event: ev.StoredEvent) -> None:
        self.journal.record(event)

    def record_change(self, change: ev.FileChanged, contents: Mapping[str, bytes]) -> None:
        """In the session's log, and on disk before the file is written, so that a rewind can always put it back."""
        self.scope.root.record(change, durable=True, contents=contents)

    async def ask(self, call: ToolCall, question: str, options: Sequence[str]) -> ToolOutcome:
        if not self.can_ask:
            raise ToolError("Nobody is there to answer. Make a sensible choice, and say what you assumed.")
        request = Request(
            new_id("r"),
            "question",
            call.id,
            call.name,
            question,
            options=tuple(options),
            subagent=self.subagent_id,
        )
        answer = await self.scope.requests.ask(self.journal, request)
        if answer.choice == "deny":
            raise ToolError(f"The user declined to answer. {answer.text}".strip())
        return ToolOutcome(answer.text or "Yes.")

    async def task(self, prompt: str, role: str, background: bool) -> ToolOutcome:
        return await self._subagents.delegate(self, prompt, role, background)

    def remember(
        self, text: str, kind: LessonKind, cites: Sequence[str], replaces: str | None
    ) -> ToolOutcome:
        is_correction = kind in ("feedback", "user") and corrections.follows_correction(self.state)
        try:
            lesson = self.scope.lessons.add(
                text,
                kind,
                session=self.scope.root.state.id,
                cites=cites,
                replaces=replaces,
                source="correction" if is_correction else "remember",
            )
        except UsageError as error:
            raise ToolError(str(error)) from error
        self.scope.count_lessons()
        if lesson.repeats or lesson.trust != "unverified":
            return ToolOutcome(f"That is known already, as lesson {lesson.id}.")
        return ToolOutcome(f"Saved as lesson {lesson.id}.")
