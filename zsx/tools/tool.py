"""What a tool is: typed arguments, and a function that turns them into a call that is ready to run."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, Struct

from zsx.core.text import valid_text
from zsx.core.tools import AgentServices, ToolError, ToolOutcome
from zsx.core.values import ToolCall
from zsx.tools.jobs import Jobs
from zsx.tools.permissions.policy import Policy
from zsx.tools.permissions.verdict import Verdict
from zsx.tools.workspace import Workspace

OnOutput = Callable[[str], None]
NonEmpty = Annotated[str, Meta(min_length=1)]


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    """An unknown argument is refused: ignoring it would do something other than what the model meant."""


@dataclass(frozen=True)
class Context:
    call: ToolCall
    policy: Policy
    workspace: Workspace
    jobs: Jobs
    services: AgentServices


@dataclass(frozen=True)
class Prepared:
    """A judged call. Nothing has been changed yet."""

    verdict: Verdict
    subject: str
    action: Callable[[OnOutput], Awaitable[ToolOutcome]]
    side_effects: bool = False
    diff: str | None = None

    async def run(self, on_output: OnOutput) -> ToolOutcome:
        if self.verdict.action == "deny":
            raise ToolError(self.verdict.reason)
        try:
            return await self.action(on_output)
        except OSError as error:
            raise os_failure(self.subject, error) from error


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    prepare: Callable[[Any, Context], Prepared]
    parallel: bool = False


def os_failure(subject: str, error: OSError) -> ToolError:
    return ToolError(valid_text(f"{subject[:200]}: {error.strerror or error}."))
