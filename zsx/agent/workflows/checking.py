"""What must hold before any step runs. Front ends ask first, and the worker asks again."""

from pathlib import Path

from msgspec.structs import replace

from zsx.agent.roles import task_roles
from zsx.config.endpoints import resolve
from zsx.config.settings import Settings
from zsx.config.toml_files import ConfigError, suggestion
from zsx.config.workflow_files import Workflow, parse_workflow
from zsx.core.errands import WorkflowErrand
from zsx.core.errors import UsageError
from zsx.core.text import one_line


def checked(errand: WorkflowErrand, settings: Settings) -> Workflow:
    """A step that names no model has its role's, if that has one."""
    path, roles = Path(errand.path), task_roles(settings)
    workflow = parse_workflow(errand.source, path)
    steps = {}
    for name, step in workflow.steps.items():
        role = roles.get(step.role)
        if role is None:
            problem = f'steps.{name}.role cannot be "{one_line(step.role, 50)}".'
            raise ConfigError(path, f"{problem} {suggestion(step.role[:50], roles)}")
        try:
            if step.model is not None:
                resolve(settings, step.model)
        except UsageError as error:
            raise ConfigError(path, f"steps.{name}.model: {error}") from None
        steps[name] = replace(step, model=step.model or role.model)
    return replace(workflow, steps=steps)
