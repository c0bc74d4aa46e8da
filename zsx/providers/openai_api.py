"""What OpenAI's two protocols have in common."""

import hashlib

from zsx.config.endpoints import Provider
from zsx.core.model import ModelRequest
from zsx.core.values import Image
from zsx.providers.adapter import Adapter, Json
from zsx.providers.conversation import encoded
from zsx.providers.efforts import USUAL_WORDS, nearest, openai_words


class OpenAIAdapter(Adapter):
    @staticmethod
    def models_url(provider: Provider) -> str:
        return f"{provider.base_url}/models"

    @staticmethod
    def headers(provider: Provider) -> dict[str, str]:
        return {"authorization": f"Bearer {provider.api_key}"} if provider.api_key else {}

    def effort_words(self, request: ModelRequest) -> list[str]:
        known = openai_words(self.endpoint.model)
        if known is None:
            known = ("none", *USUAL_WORDS, *(["max"] if self.vendor == "deepseek" else []))
        return nearest(
            self.effort(request) or ("medium" if self.endpoint.settings.reasoning else None), known
        )

    def cache_key(self, request: ModelRequest) -> Json:
        if self.vendor != "openai" or not request.cache_key:
            return {}
        # A digest always fits the limit of 64 characters.
        return {"prompt_cache_key": hashlib.sha256(request.cache_key.encode(errors="replace")).hexdigest()}


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{encoded(image)}"
