from zsx.config.endpoints import Endpoint, Provider
from zsx.config.settings import ModelSettings
from zsx.core.events import AssistantMessage, ToolResult, UserMessage
from zsx.core.model import ModelError, ModelRequest, ToolSpec
from zsx.providers.connect import connect

READ = ToolSpec("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
HELLO = ModelRequest("Be brief.", [UserMessage("hello")], [READ], cache_key="session")


class Heard:
    def __init__(self):
        self.texts, self.thoughts, self.calls, self.usages = [], [], [], []
        self.on_text, self.on_reasoning = self.texts.append, self.thoughts.append
        self.on_call, self.on_usage = self.calls.append, self.usages.append
        self.is_on_screen = lambda: True


def endpoint(server, protocol, name="local", model="scripted", key_variable=None, **settings):
    provider = Provider(name, protocol, server.base_url(protocol), key_variable)
    return Endpoint(provider, model, ModelSettings(**settings))


def request(*messages):
    return ModelRequest(HELLO.system, [UserMessage(m) if isinstance(m, str) else m for m in messages], [READ])


def said(target, reply):
    """The history that a reply adds: itself and a result for each call."""
    message = AssistantMessage(reply.parts, target.name, reply.stop_reason)
    return [message, *(ToolResult(call.id, call.name, "done") for call in message.tool_calls)]


async def ask(target, question=HELLO, heard=None, stall_timeout_s=20):
    model = connect(target, stall_timeout_s=stall_timeout_s)
    try:
        return await model.stream(question, heard or Heard())
    finally:
        await model.close()


async def failure(attempt):
    try:
        result = await attempt
    except ModelError as error:
        return error
    raise AssertionError(f"expected an error, got {result}")
