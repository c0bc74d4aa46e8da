"""Checks a request body against the vendors' own parameter types."""

import collections.abc
import functools
import json
import types
from typing import Annotated, Any, Literal, Required, Union, get_args, get_origin

from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as genai
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import BaseModel, ValidationError
from typing_extensions import get_type_hints, is_typeddict


class _GeminiBody(BaseModel, extra="forbid"):
    """Google's SDK has a type for each field of the body, and none for the whole."""

    contents: list[genai.Content]
    systemInstruction: genai.Content | None = None
    tools: list[genai.Tool] | None = None
    generationConfig: genai.GenerationConfig | None = None


BODY_TYPES = {
    "anthropic": MessageCreateParamsStreaming,
    "gemini": _GeminiBody,
    "openai-chat": CompletionCreateParamsStreaming,
    "openai-responses": ResponseCreateParamsStreaming,
}


@functools.cache
def _fields(typed_dict):
    return get_type_hints(typed_dict, include_extras=True)


def mismatches(value, wanted, path="body"):
    """Where the value departs from the type. Unlike pydantic, it reads iterables eagerly and minds unknown keys."""
    if wanted is _GeminiBody:
        try:
            wanted.model_validate_json(json.dumps(value))
        except ValidationError as error:
            return [f"{problem['loc']}: {problem['msg']}" for problem in error.errors()]
        return []
    origin, arguments = get_origin(wanted), get_args(wanted)
    if origin in (Required, Annotated):
        return mismatches(value, arguments[0], path)
    if origin in (Union, types.UnionType):
        found = [mismatches(value, option, path) for option in arguments]
        return min(found, key=lambda problems: (any(p.endswith("is wrong") for p in problems), len(problems)))
    if is_typeddict(wanted) and isinstance(value, dict):
        fields = _fields(wanted)
        required = {key for key, hint in fields.items() if get_origin(hint) is Required}
        problems = [f"{path}.{key} is missing" for key in required - set(value)]
        for key, item in value.items():
            where = f"{path}.{key}"
            problems += mismatches(item, fields[key], where) if key in fields else [f"{where} is unknown"]
        return problems
    if origin is dict and isinstance(value, dict):
        return [p for key, item in value.items() for p in mismatches(item, arguments[1], f"{path}.{key}")]
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence) and isinstance(value, list):
        return [p for item in value for p in mismatches(item, arguments[0], f"{path}[]")]
    fits = wanted in (Any, object) or type(value) is wanted or (origin is Literal and value in arguments)
    return [] if fits else [f"{path} is wrong"]
