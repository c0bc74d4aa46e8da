"""One step: a request that fits the model, sent again with what it takes if the model refuses it."""

from collections.abc import Callable
from functools import partial

from zsx.agent.agent import Agent
from zsx.agent.asker import Asker
from zsx.agent.window import Window
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.core.model import ModelError, ModelRequest, Reply

_STRIPPING = {
    "bad_image": (ev.Stripped("images"), "The model refused an image, so it goes on without them."),
    "bad_signature": (
        ev.Stripped("signatures"),
        "The model refused its earlier reasoning, so it goes on without.",
    ),
}
_WAY_ON = "If it is the conversation that is refused, /compact or /rewind it."


async def compact_only(agent: Agent) -> ev.TurnEnded:
    await Window(agent, Asker(agent, lambda: None)).compact_if_asked()
    return ev.TurnEnded("success")


class Steps:
    """The steps of one turn."""

    def __init__(self, agent: Agent, before_step: Callable[[], None]) -> None:
        self._agent = agent
        self._asker = Asker(agent, before_step)
        self._window = Window(agent, self._asker)

    async def make_room(self) -> None:
        self._agent.offer_tools()
        await self._window.make_room()

    async def take(self) -> Reply:
        """Raises ZsxError when the model cannot be had."""
        begin = partial(self._begin, self._agent.state.steps + 1)
        while True:
            try:
                reply = await self._asker.ask(begin)
            except ModelError as error:
                await self._recover(error)
            else:
                self._window.heard(reply)
                return reply

    def _begin(self, step: int) -> ModelRequest:
        agent = self._agent
        agent.tell_mode()
        agent.record(ev.StepStarted(step, agent.history().tokens))
        return agent.model_request()

    async def _recover(self, error: ModelError) -> None:
        """Take out of the history what was refused, or it would be refused for ever."""
        agent, history = self._agent, self._agent.history()
        has_images = any(not isinstance(item, ev.AssistantMessage) and item.images for item in history.items)
        kind = "bad_image" if error.is_over_byte_limit and has_images else error.kind
        if kind == "context_overflow":
            await self._window.recover(error)
            return
        event, words = _STRIPPING.get(kind, (None, ""))
        if event is None or (after := history.after(event)).items == history.items:
            has_past = not agent.depth and len(history.items) > 1
            raise ZsxError(f"{error.message} {_WAY_ON}" if has_past else error.message) from error
        agent.journal.record(
            ev.Stripped(event.what, after.tokens), ev.SystemNote("warning", words, error.message)
        )
