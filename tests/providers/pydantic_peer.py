"""The body that pydantic-ai sends for one of zsx's requests."""

import itertools
import json
from contextlib import suppress

import httpx2
from pydantic_ai import messages as their
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition

from zsx.core.events import AssistantMessage, ToolResult
from zsx.core.values import Reasoning, Text

_CLASSES = {
    "openai-chat": (OpenAIChatModel, OpenAIProvider),
    "openai-responses": (OpenAIResponsesModel, OpenAIProvider),
    "anthropic": (AnthropicModel, AnthropicProvider),
    "gemini": (GoogleModel, GoogleProvider),
}


async def their_body(target, request):
    bodies = []

    def refuse(sent):
        bodies.append(json.loads(sent.content))
        return httpx2.Response(400, json={"error": {"message": "That will do."}})

    model_class, provider_class = _CLASSES[target.provider.protocol]
    async with httpx2.AsyncClient(transport=httpx2.MockTransport(refuse), timeout=600) as client:
        model = model_class(target.model, provider=provider_class(api_key="made-up", http_client=client))
        history = []
        for is_reply, items in itertools.groupby(request.messages, lambda i: isinstance(i, AssistantMessage)):
            parts = [_response(item, model) if is_reply else _told(item) for item in items]
            history += parts if is_reply else [their.ModelRequest(parts, instructions=request.system)]
        tools = [
            ToolDefinition(
                name=t.name, description=t.description, parameters_json_schema=t.parameters, strict=False
            )
            for t in request.tools
        ]
        options = {
            "model_settings": {"thinking": request.effort, "max_tokens": target.settings.max_output_tokens},
            "model_request_parameters": ModelRequestParameters(function_tools=tools),
        }
        with suppress(ModelHTTPError):
            async with model_request_stream(model, history, **options):
                pass
    return bodies[0]


def _response(reply, model):
    parts = [_part(part, model.system) for part in reply.parts]
    return their.ModelResponse(parts, model_name=model.model_name, provider_name=model.system)


def _told(item):
    images = [their.BinaryContent(image.data, media_type=image.media_type) for image in item.images]
    if isinstance(item, ToolResult):
        content = [item.output, *images] if images else item.output
        return their.ToolReturnPart(
            item.name, content, item.call_id, outcome="failed" if item.is_error else "success"
        )
    return their.UserPromptPart([item.text, *images] if images else item.text)


def _part(part, provider):
    opaque = part.opaque or {}
    details = {"thought_signature": opaque["thoughtSignature"]} if "thoughtSignature" in opaque else None
    origin = {"id": opaque.get("id"), "provider_name": provider, "provider_details": details}
    if isinstance(part, Text):
        return their.TextPart(part.text, **origin)
    if isinstance(part, Reasoning):
        origin["id"] = "reasoning_content" if "reasoning_content" in opaque else origin["id"]
        return their.ThinkingPart(
            part.text, signature=opaque.get("signature") or opaque.get("encrypted_content"), **origin
        )
    return their.ToolCallPart(part.name, part.arguments, part.id, **origin)
