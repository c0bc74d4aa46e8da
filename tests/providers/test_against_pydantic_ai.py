"""For one history, zsx sends what pydantic-ai sends, but for the differences that are named here."""

import json
import re

import pytest
from msgspec.structs import replace

from tests.providers.helpers import PNG, READ, ask, endpoint, said, sent
from tests.providers.pydantic_peer import their_body
from tests.support.model_server import Call, Say
from zsx.core.events import UserMessage
from zsx.core.model import ModelRequest

# Each difference is a pattern in their JSON, or in ours, and what brings it into line with the other.
AUTO = (
    "the default tool choice goes without saying",
    "theirs",
    r'"tool_choice": ("auto"|\{"type": "auto"\}), ',
    "",
)
ERROR = "an error's own text says that it is one", "theirs", r'"\{\\"error\\":\\"done\\"\}"', '"done"'
CACHE_KEY = "the session names its cache", "ours", r'"prompt_cache_key": "\w+", ', ""
DIFFERENCES = {
    "openai-chat": [
        AUTO,
        ERROR,
        CACHE_KEY,
        ("a result stays plain text", "theirs", r'"\[\\"done\\",\\"See file \w+\.\\"\]"', '"done"'),
        (
            "an image has a caption",
            "theirs",
            r"<pyai:tool_result.*?>",
            "[From the result of read, call call_1:]",
        ),
        ("and no closing tag", "theirs", r', \{"text": "</pyai:tool_result>", "type": "text"\}', ""),
    ],
    "openai-responses": [
        AUTO,
        ERROR,
        CACHE_KEY,
        ("the provider is asked to store nothing", "ours", '"store": false, ', ""),
        ("summaries are asked for, to be shown", "ours", ', "summary": "auto"', ""),
    ],
    "anthropic": [
        AUTO,
        ("the prompt is cached", "ours", r'"cache_control": \{"type": "ephemeral"\}, ', ""),
        ("arguments come as they are written", "ours", '"eager_input_streaming": true, ', ""),
        ("success goes without saying", "theirs", '"is_error": false, ', ""),
        ("a lone text needs no list", "theirs", r'\[\{"text": "done", "type": "text"\}\]', '"done"'),
    ],
    "gemini": [
        (
            "names are in camel case throughout",
            "theirs",
            r'(?<=[a-z])_([a-z])(?=\w*":)',
            lambda m: m[1].upper(),
        ),
        ("a result has the key that Google documents", "theirs", "returnValue", "output"),
        (
            "unsigned summaries of thought do not go back",
            "theirs",
            r'\{"text": "\w+", "thought": true\}, ',
            "",
        ),
        ("the default tool choice goes without saying", "theirs", r'"toolConfig": .*?"AUTO"\}\}, ', ""),
        ("so does the default modality", "theirs", r'"responseModalities": \["TEXT"\], ', ""),
        ("the system prompt needs no role", "theirs", r'(?<="Be brief."\}\]), "role": "user"', ""),
    ],
}


@pytest.mark.parametrize(
    ("protocol", "name", "model"),
    [
        ("openai-chat", "openai", "gpt-5.2"),
        ("openai-responses", "openai", "gpt-5.2"),
        ("anthropic", "anthropic", "claude-sonnet-5"),
        ("gemini", "gemini", "gemini-3-flash-preview"),
    ],
)
async def test_the_same_history_makes_the_same_request(server, protocol, name, model):
    target = endpoint(server, protocol, name, model, max_output_tokens=4000)
    calls = Call("read", path="a"), Call("read", path="b")
    server.script(Say("Looking.", *calls, reasoning="hm"), Say("Seen.", reasoning="so"))
    reply, first, second = said(target, await ask(target))
    history = [
        UserMessage("look", images=(PNG,)),
        reply,
        replace(first, images=(PNG,)),
        replace(second, is_error=True),
        *said(target, await ask(target)),
        UserMessage("more"),
    ]
    request = ModelRequest("Be brief.", history, [READ], "session", "high")
    bodies = {"ours": await sent(server, target, request), "theirs": await their_body(target, request)}
    texts = {side: json.dumps(body, sort_keys=True) for side, body in bodies.items()}
    for difference, side, pattern, aligned in DIFFERENCES[protocol]:
        texts[side], count = re.subn(pattern, aligned, texts[side])
        assert count, f"no longer a difference: {difference}"
    assert json.loads(texts["ours"]) == json.loads(texts["theirs"])
