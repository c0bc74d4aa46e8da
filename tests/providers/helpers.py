from tests.support.model_server import Fail
from zsx.config.endpoints import Endpoint, Provider
from zsx.config.settings import ModelSettings
from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.model import ModelError, ModelRequest, ToolSpec
from zsx.core.values import Image
from zsx.providers.connect import connect

READ = ToolSpec("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
HELLO = ModelRequest("Be brief.", [UserMessage("hello")], [READ], cache_key="session")
PNG = Image("a.png", "image/png", "a", data=b"\x89PNG\r\n\x1a\nfirst")
GIF = Image("b.gif", "image/gif", "b", data=b"GIF89asecond")


class Heard:
    def __init__(self):
        self.texts, self.thoughts, self.calls, self.usages = [], [], [], []
        self.on_text, self.on_reasoning = self.texts.append, self.thoughts.append
        self.on_call, self.on_usage = self.calls.append, self.usages.append
        self.is_on_screen = lambda: True


def endpoint(server, protocol, name="local", model="scripted", key_variable=None, chain=False, **settings):
    provider = Provider(name, protocol, server.base_url(protocol), key_variable, chain=chain)
    return Endpoint(provider, model, ModelSettings(**settings))


def request(*messages):
    return ModelRequest(HELLO.system, [UserMessage(m) if isinstance(m, str) else m for m in messages], [READ])


def said(target, reply):
    """The history that a reply adds: itself and a result for each call."""
    message = AssistantMessage(reply.parts, target.name, reply.stop_reason, reply.response_id)
    return [message, *(ToolResult(call.id, call.name, "done") for call in message.tool_calls)]


async def ask(target, question=HELLO, heard=None, stall_timeout_s=20):
    model = connect(target, stall_timeout_s=stall_timeout_s)
    try:
        return await model.stream(question, heard or Heard())
    finally:
        await model.close()


async def sent(server, target, question=HELLO, *complaints):
    """The body that the server takes, after it has refused one with each complaint."""
    server.script(*(Fail(400, complaint) for complaint in complaints), "ok")
    await ask(target, question)
    return server.requests[-1].body


def history_in(body):
    return body.get("messages") or body.get("input") or body["contents"]


def unmarked(value):
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [unmarked(item) for item in value] if isinstance(value, list) else value


async def failure(attempt):
    try:
        result = await attempt
    except ModelError as error:
        return error
    raise AssertionError(f"expected an error, got {result}")
