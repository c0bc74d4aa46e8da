"""What a wire protocol has to supply. HTTP, time-outs and errors are the same for all."""

from abc import ABC, abstractmethod
from typing import Any

from zsx.config.endpoints import Endpoint, Provider
from zsx.core.model import ModelRequest
from zsx.providers.draft import Draft

Json = dict[str, Any]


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
        """Take one event, and say whether it was the last. Raises StreamFailed, or ValueError for garbage."""


class Adapter(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @staticmethod
    @abstractmethod
    def stream_url(provider: Provider) -> str: ...

    @staticmethod
    @abstractmethod
    def models_url(provider: Provider) -> str: ...

    @staticmethod
    @abstractmethod
    def headers(provider: Provider) -> dict[str, str]: ...

    @abstractmethod
    def body(self, request: ModelRequest) -> Json: ...

    @abstractmethod
    def reader(self, draft: Draft) -> Reader: ...

    @abstractmethod
    def back_down(self, sent: Json, complaint: str) -> bool:
        """Stop sending an optional thing that the server refused. True if that makes a retry worthwhile."""
