"""The tools of one agent: their specs for the model, and the way from a call to something that runs."""

import json
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from zsx.core.model import ToolSpec
from zsx.core.text import one_line, valid_data
from zsx.core.tools import AgentServices, ToolError
from zsx.core.values import ToolCall
from zsx.tools import agent_tools, file_tools, search_tools, shell_tools
from zsx.tools.jobs import Jobs
from zsx.tools.mcp.servers import Servers
from zsx.tools.permissions.policy import Policy
from zsx.tools.tool import Arguments, Context, Prepared, Tool, os_failure
from zsx.tools.workspace import Workspace

_TOOLS = (*file_tools.TOOLS, *search_tools.TOOLS, *shell_tools.TOOLS, *agent_tools.TOOLS)
# The keywords that every provider takes. Bounds are still checked when a call arrives.
_SCHEMA_KEYWORDS = ("type", "enum", "description", "required")


class Toolbox:
    def __init__(
        self,
        workspace: Workspace,
        jobs: Jobs,
        services: AgentServices,
        names: Collection[str] | None = None,
        servers: Servers | None = None,
        roles: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        """Among `names`, "mcp" stands for all the tools of `servers`. `roles` describes those of `task`."""
        self._roles = roles
        self._servers = servers if names is None or "mcp" in names else None
        self._workspace = workspace
        self._jobs = jobs
        self._services = services
        self._tools = {tool.name: tool for tool in _TOOLS if names is None or tool.name in names}
        self._own_specs = [
            ToolSpec(tool.name, tool.description, _schema(tool.arguments)) for tool in self._tools.values()
        ]

    @property
    def specs(self) -> list[ToolSpec]:
        """A server's tools, and the roles, can change between two steps."""
        own = (self._with_roles(spec) if spec.name == "task" else spec for spec in self._own_specs)
        return [*own, *(tool.spec for tool in (self._servers.tools if self._servers else ()))]

    def _with_roles(self, task: ToolSpec) -> ToolSpec:
        lines = (f"- {name}: {description}" for name, description in self._roles().items())
        return replace(task, description="\n".join([task.description, *lines]))

    def is_parallel(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].parallel

    def prepare(self, call: ToolCall, policy: Policy) -> Prepared:
        tool = self._tools.get(call.name)
        if tool is None:
            if self._servers and (prepared := self._servers.prepare(call, policy)):
                return prepared
            known = ", ".join(spec.name for spec in self.specs) or "none"
            raise ToolError(f'There is no tool "{one_line(call.name, 80)}". The tools are: {known}.')
        arguments = _arguments(tool, call)
        try:
            return tool.prepare(arguments, Context(call, policy, self._workspace, self._jobs, self._services))
        except OSError as error:
            raise os_failure(call.subject, error) from error


def _arguments(tool: Tool, call: ToolCall) -> Arguments:
    problem = "they are not a JSON object"
    if call.malformed is None:
        try:
            return msgspec.convert(_without_nulls(valid_data(call.arguments)), tool.arguments, strict=False)
        except msgspec.ValidationError as error:
            problem = one_line(str(error))
    schema = json.dumps(_schema(tool.arguments), separators=(",", ":"))
    raise ToolError(f"Bad arguments for {tool.name}: {problem}. Call it again with this schema: {schema}")


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


@cache
def _schema(arguments: type[Arguments]) -> dict[str, Any]:
    (schema,), definitions = msgspec.json.schema_components([arguments], ref_template="{name}")
    return _plain(schema, definitions)


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    schema = definitions[schema["$ref"]] if "$ref" in schema else schema
    plain: dict[str, Any] = {"type": "string"}  # an enum comes without a type
    plain |= {key: schema[key] for key in _SCHEMA_KEYWORDS if key in schema}
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        plain["properties"] = {name: _plain(item, definitions) for name, item in schema["properties"].items()}
    return plain
