"""From what a server said to an error that names the cause and the fix."""

import json
import re
from collections.abc import Mapping
from typing import Any

from zsx.config.endpoints import Provider
from zsx.core.model import ErrorKind, ModelError
from zsx.core.text import one_line
from zsx.providers.resets import asked_delay, limit_delay, stated_delay

# These are compiled only when a request fails, as that would hold up every worker's start.
_OVERFLOW = (
    r"(prompt|input) (is )?too long|maximum (context|prompt) length|context_length_exceeded"
    r"|exceeds? (the )?(available |model's )?context (window|size|limit|length)|exceed_context_size_error"
    r"|input token count.{0,40}exceeds|request too large|reduce the length of the messages"
    r"|exceeded model token limit|context size has been exceeded|model_context_window_exceeded"
    r"|max_(completion_|new_)?tokens.{0,40}(is too large.{0,80}context|must be <= \d+\. Given)"
    r"|(greater|longer) than the (model's |maximum )?(context|model) length|exceeds the max_model_len"
    r"|context window exceeds limit|prompt exceeds max length|range of input length should be"
    r"|too large for model with \d+ maximum|prompt token count of \d+ exceeds|input is too large to process"
    r"|context length of only|context (length|window) (is )?exceeded|too many (input|total text) (tokens|bytes)"
    r"|request payload size exceeds|input length \S+ exceeds the maximum|tokens? exceeds? the configured limit"
    r"|maximum allowed input length|context length is too long"
)
_BAD_IMAGE = (
    r"(invalid|unsupported|empty)[_ ](base64[_ ])?image|image_(too_|parse_|file_|content_policy)"
    r"|(process|decode|load|identify|valid) (the |input |an? )?image|image(\.source|_url)|input_image"
    r"|image (exceeds|dimensions|does not match|data|is (not valid|too)|inputs? (is|are|modality))"
    r"|(not support|n't support|that support|too many) (\w+ )?(image|vision|multi-?modal)"
    r"|not a (multi-?modal|vision) model|missing data required for image|unsupported mime type"
    r"|at most \d+ image|too much media|inline_data"
)
_NOT_THE_IMAGE = f"schema|function_?declarations|{_OVERFLOW}"
_BAD_SIGNATURE = (
    r"thought.?signature|signature.{0,20} in .?thinking|thinking\.signature|invalid .?data.? in .?redacted_thinking"
    r"|thinking.{0,60}blocks?.{0,80}(cannot be modified|must remain|bound to)|block_binding"
    r"|invalid_encrypted_content|encrypted.content.{0,80}(could not|did not match)|not decrypt"
    r"|without its required (following|'reasoning') item|item with id .{0,80}not found"
)
_NO_CREDIT = (
    r"insufficient[_ ](quota|balance|credits)|credit balance is too low"
    r"|billing_error|specified api usage limits"
)
_BAD_KEY = r"api[_ ]key[_ ](not valid|invalid|expired)|(valid|incorrect) api key"
# What an error inside a stream would have been as an HTTP status.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "invalid_prompt": 400,
    "bio_policy": 400,
    "misalignment_policy_violation": 400,
    "data_residency_mismatch": 400,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}


def redacted(text: str, provider: Provider) -> str:
    """One safe line without the key, a masked form of it, or a password in a URL."""
    if key := provider.api_key:
        # A placeholder such as "x" must not be cut out of the middle of words.
        text = re.sub(re.escape(key) if len(key) >= 8 else rf"\b{re.escape(key)}\b", "[key]", text)
    text = re.sub(r"[\w-]*\*{3,}[\w-]*", "[key]", one_line(text, 600))
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def check_key(provider: Provider) -> None:
    variable = provider.api_key_env
    if provider.key_missing:
        raise ModelError("auth", f"{provider.name} needs a key. Export {variable} and start zsx again.")
    if (key := provider.api_key) and not (key.isascii() and key.isprintable()):
        raise ModelError(
            "auth",
            f"{variable} holds a line break or another character that no key has. "
            "Copy the key again, export it and start zsx again.",
        )


def refusal(provider: Provider, status: int, headers: Mapping[str, str], body: bytes) -> ModelError:
    """The error for a response that is no success."""
    return _classified(provider, status, headers, _error_in(_parsed(body)), f"HTTP {status}", "server")


def stream_failure(provider: Provider, error: object) -> ModelError:
    """The error for a failure that the server reported under status 200."""
    fields = _error_in(error)
    code = str(fields.get("code"))
    status = int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF_TYPE.get(code)
    status = status or _STATUS_OF_TYPE.get(str(fields.get("type")), 500)
    return _classified(provider, status, {}, fields, "in its reply", "stream_error")


def wrong_format(provider: Provider, wanted: str, body: bytes) -> ModelError:
    """The error for a successful response that is not what the protocol promises."""
    data = _parsed(body)
    if isinstance(data, dict) and data.get("error"):
        return stream_failure(provider, data)
    got = (
        "a web page" if body.lstrip().startswith(b"<") else "text" if isinstance(data, str) else "plain JSON"
    )
    return ModelError(
        "bad_request",
        f"{redacted(provider.base_url, provider)} answered with {got}, not {wanted}. "
        f"Check providers.{provider.name}.base_url and .protocol in config.toml.",
    )


def _classified(
    provider: Provider,
    status: int,
    headers: Mapping[str, str],
    error: dict[str, Any],
    where: str,
    fault: ErrorKind,
) -> ModelError:
    """`fault` is the kind for a failure that is the server's own."""
    name, words = provider.name, _message(error)
    clues = f"{words} {error.get('code')} {error.get('type')}"
    said = redacted(words, provider) or "no reason given"
    said = f"({where}): {said}" + ("" if said.endswith((".", "!", "?", "…")) else ".")
    setting = f"providers.{name}.base_url in config.toml"
    # llama.cpp and Ollama refuse images with a 500.
    if (
        status in (400, 404, 413, 415, 422, 500)
        and re.search(_BAD_IMAGE, clues, re.IGNORECASE)
        and not re.search(_NOT_THE_IMAGE, clues, re.IGNORECASE)
    ):
        return ModelError("bad_image", f"{name} refused an image {said}")
    if status == 413 or re.search(_OVERFLOW, clues, re.IGNORECASE):
        return ModelError(
            "context_overflow",
            f"The conversation is too long for {name} {said}",
            is_over_byte_limit=status == 413,
        )
    is_spent = status == 402 or re.search(_NO_CREDIT, clues, re.IGNORECASE)
    if (is_spent or status in (400, 403)) and (delay := stated_delay(error, words)):
        return ModelError("quota", f"The {name} quota is used up {said}", retryable=True, retry_after_s=delay)
    if is_spent:
        return ModelError(
            "quota", f"The {name} account is out of credit {said} Add some, or pick another model."
        )
    if status in (401, 403) or (status == 400 and re.search(_BAD_KEY, clues, re.IGNORECASE)):
        fix = (
            f"Check the key in {provider.api_key_env}, then start zsx again."
            if provider.api_key_env
            else f"No key was sent: name its variable as providers.{name}.api_key_env in config.toml."
        )
        return ModelError("auth", f"{name} refused access {said} {fix}")
    if status in (400, 404, 422, 500) and re.search(_BAD_SIGNATURE, clues, re.IGNORECASE):
        return ModelError("bad_signature", f"{name} refused earlier reasoning {said}")
    if status == 429:
        delay = limit_delay(headers, error, words)
        return ModelError(
            "rate_limit", f"{name} is limiting requests {said}", retryable=True, retry_after_s=delay
        )
    advice = headers.get("x-should-retry")
    if status in (408, 409) or status >= 500 or advice == "true":
        delay = asked_delay(headers, error)
        return ModelError(fault, f"{name} failed {said}", retryable=advice != "false", retry_after_s=delay)
    if status < 400:
        target = redacted(headers.get("location", "another address"), provider)
        return ModelError("bad_request", f"{name} redirects to {target} ({where}). Correct {setting}.")
    fix = f" Check the model's name, and {setting}." if status in (404, 405) else ""
    return ModelError(
        "bad_request" if fault == "server" else fault, f"{name} refused the request {said}{fix}"
    )


def _parsed(body: bytes) -> object:
    text = body.decode("utf-8-sig", "replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if not text.lstrip().startswith("<"):
            return text
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        return title[1] if title else "a web page"


def _error_in(data: object) -> dict[str, Any]:
    if isinstance(data, list) and data:  # Gemini wraps it in a list
        data = data[0]
    if isinstance(data, dict) and data.get("error"):
        inner = data["error"]
        data = inner if isinstance(inner, dict) else {"message": inner} | data
    return data if isinstance(data, dict) else {"message": data}


def _message(error: dict[str, Any]) -> str:
    message = error.get("message", error.get("detail", error)) or ""
    words = message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and isinstance(raw := metadata.get("raw"), str):
        return f"{words}: {raw}"  # OpenRouter's own message is only "Provider returned error"
    parameter = error.get("param")
    return f"{words} ({parameter})" if isinstance(parameter, str) and parameter not in words else words
