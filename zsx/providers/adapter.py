"""What a wire protocol has to supply. HTTP, time-outs and errors are the same for all."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from zsx.config.endpoints import Endpoint, Provider
from zsx.core.model import HistoryItem, ModelRequest, Reply, ToolSpec
from zsx.core.values import Effort
from zsx.providers import wire_json
from zsx.providers.conversation import is_portable_id, most_tokens, spelled
from zsx.providers.draft import Draft
from zsx.providers.hosts import vendor
from zsx.providers.schemas import tool_parameters

Json = dict[str, Any]
_BAD_SCHEMA = re.compile(r"schema|function_?declarations|tools\W\d+\W+(function\W+)?parameters")


class StreamFailed(Exception):
    """The server reported an error inside a stream that began well."""

    def __init__(self, error: object) -> None:
        self.error = error


class Reader(ABC):
    """Writes one response's events into a draft."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @abstractmethod
    def read(self, data: bytes) -> bool:
        """Take the data of one server-sent event, and say whether it was the last.

        Raises StreamFailed, or ValueError for garbage.
        """


class Adapter(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.vendor = vendor(endpoint.provider)
        self.refused: set[str] = set()  # fields and values that this server does not take

    @abstractmethod
    def stream_url(self) -> str:
        """Where the body is posted, as JSON."""

    @staticmethod
    @abstractmethod
    def models_url(provider: Provider) -> str:
        """catalog.py expects `{"data": [{"id": …}]}` there, and needs a case for any other shape."""

    @staticmethod
    @abstractmethod
    def headers(provider: Provider) -> dict[str, str]: ...

    @abstractmethod
    def body(self, request: ModelRequest) -> Json:
        """Take the history from `messages` and the tools from `tools`, which make them fit to send."""

    @abstractmethod
    def reader(self, draft: Draft) -> Reader: ...

    @abstractmethod
    def back_down(self, sent: Json, complaint: str) -> None:
        """Stop sending an optional thing that the server refused. The complaint is in lower case."""

    def after_refusal(self, request: ModelRequest, sent: Json, complaint: str) -> Json | None:
        """Another body that is worth trying. Each gives something up, so they come to an end."""
        if _BAD_SCHEMA.search(complaint):
            self.refused.add("schemas")
        if (body := self.body(request)) == sent:
            self.back_down(wire_json.plain(sent), complaint)
            body = self.body(request)
        return None if body == sent else body

    def finished(self, request: ModelRequest, reply: Reply) -> Reply:
        return reply

    def accepts_id(self, id: str, own: bool) -> bool:
        """`own` says that this model made the call."""
        return is_portable_id(id)

    def messages(
        self, request: ModelRequest, spell: Callable[[list[HistoryItem]], list[Json]], *manner: object
    ) -> list[Any]:
        """Old ones come encoded. `manner` is what `spell` depends on, besides the model and its refusals."""
        manner = (self, frozenset(self.refused), *manner)
        return spelled(request, self.endpoint.name, self.accepts_id, spell, manner)

    def first_unrefused(self, words: Iterable[str]) -> str | None:
        return next((word for word in words if word not in self.refused), None)

    def tools(self, request: ModelRequest) -> list[ToolSpec]:
        plain = "schemas" in self.refused
        return [
            replace(tool, parameters=tool_parameters(tool.parameters, plain=plain)) for tool in request.tools
        ]

    def effort(self, request: ModelRequest) -> Effort | None:
        return request.effort or self.endpoint.settings.effort

    def output_limit(self, request: ModelRequest, wanted: int) -> int:
        """Many servers refuse a request whose prompt and output limit together pass the window.

        It shrinks by halves, since a thinking budget follows it, and each new budget voids the cache.
        """
        if not (window := self.endpoint.settings.context_window):
            return wanted
        room, least = window - most_tokens(request), min(wanted, max(1, window // 10))
        while wanted > max(room, least):
            wanted //= 2
        return max(wanted, least)
