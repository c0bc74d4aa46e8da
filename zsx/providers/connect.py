"""From an endpoint to a model that can be asked."""

from zsx.config.endpoints import Endpoint
from zsx.config.settings import WireProtocol
from zsx.core.model import Model
from zsx.providers.adapter import Adapter
from zsx.providers.anthropic import AnthropicMessages
from zsx.providers.gemini import Gemini
from zsx.providers.openai_chat import OpenAIChat
from zsx.providers.openai_responses import OpenAIResponses

ADAPTERS: dict[WireProtocol, type[Adapter]] = {
    "anthropic": AnthropicMessages,
    "gemini": Gemini,
    "openai-chat": OpenAIChat,
    "openai-responses": OpenAIResponses,
}


def connect(endpoint: Endpoint, *, stall_timeout_s: float) -> Model:
    """Nothing is sent yet. Keep the model across retries: it remembers what its server refused."""
    from zsx.providers.http_model import HttpModel  # httpx2 is slow to import

    return HttpModel(endpoint, ADAPTERS[endpoint.provider.protocol](endpoint), stall_timeout_s)
