"""What each kind of agent is told, and which tools it has."""

from dataclasses import dataclass, replace

from zsx.agent import system_prompt
from zsx.config.roles import READING_TOOLS, WORKING_TOOLS, RoleSettings
from zsx.config.settings import Settings
from zsx.core.text import one_line


@dataclass(frozen=True)
class Role:
    name: str
    prompt: str
    tools: frozenset[str] | None = None  # None: all of them
    can_ask: bool = True
    model: str | None = None  # None: the session's
    description: str = ""  # for the model that picks a role
    is_auto_review: bool = False  # it runs off the user's path, unlike a task with the role `review`

    def within(self, parent: "Role") -> "Role":
        """As a child of `parent`, which cannot hand on what it lacks."""
        tools = WORKING_TOOLS if self.tools is None else self.tools
        return replace(
            self,
            tools=tools if parent.tools is None else tools & parent.tools,
            can_ask=self.can_ask and parent.can_ask,
            model=self.model or parent.model,
        )


MAIN = Role("main", system_prompt.MAIN)
REVIEW = Role("review", system_prompt.REVIEW, READING_TOOLS, can_ask=False, is_auto_review=True)
_BUILT_IN = {
    name: Role(name, prompt, tools, description=description)
    for name, prompt, tools, description in (
        ("general", system_prompt.GENERAL, WORKING_TOOLS, "Any task; can edit and run commands."),
        ("explore", system_prompt.EXPLORE, READING_TOOLS, "Searches and reads to answer a question."),
        (
            "review",
            system_prompt.CODE_REVIEW,
            READING_TOOLS,
            "Reads code for faults. Give it files or a diff.",
        ),
        ("test-gen", system_prompt.TEST_GEN, WORKING_TOOLS - {"task", "mcp"}, "Writes tests and runs them."),
        ("arch-review", system_prompt.ARCH_REVIEW, READING_TOOLS, "Reads code to judge its design."),
    )
}


def task_roles(settings: Settings) -> dict[str, Role]:
    """Those that `task` and a workflow can name."""
    return _BUILT_IN | {name: _configured(name, own) for name, own in settings.roles.items()}


def _configured(name: str, own: RoleSettings) -> Role:
    base = _BUILT_IN.get(name) or Role(name, "", READING_TOOLS, description=one_line(own.prompt or "", 120))
    return replace(
        base,
        prompt=system_prompt.of_role(own.prompt) if own.prompt else base.prompt,
        tools=base.tools if own.tools is None else frozenset(own.tools),
        model=own.model,
        description=one_line(own.description, 400) if own.description else base.description,
    )
