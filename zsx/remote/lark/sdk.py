"""All use of lark-oapi, which takes seconds to import."""

import asyncio
import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import lark_oapi as lark
from lark_oapi.core.exception import ObtainAccessTokenException
from lark_oapi.ws.exception import ClientException, ServerException

from zsx.config.lark import LarkSettings
from zsx.core.errors import ZsxError, explained
from zsx.core.text import one_line
from zsx.remote.chat.bridge import Bridge
from zsx.remote.chat.service import Unsent
from zsx.remote.lark.drawing import Json
from zsx.remote.lark.events import incoming, press_in, response_with
from zsx.remote.lark.service import Response

_TIMEOUT_S = 15
# It would print the connection's address, which holds a ticket, and what people write.
logging.getLogger("Lark").disabled = True


class Api:
    def __init__(self, settings: LarkSettings, secret: str) -> None:
        self._settings = settings
        builder = lark.Client.builder().app_id(settings.app_id).app_secret(secret)
        self._client = builder.domain(settings.url).timeout(_TIMEOUT_S).build()

    def call(self, method: str, path: str, body: Json | None) -> Response:
        settings, request = self._settings, lark.BaseRequest()
        request.http_method, request.uri, request.body = lark.HttpMethod[method], path, body
        request.token_types = {lark.AccessTokenType.TENANT}
        request.headers = {"Content-Type": "application/json; charset=utf-8"}
        try:
            raw = self._client.request(request).raw
            answer = dict(json.loads(raw.content))
        except ObtainAccessTokenException as error:
            raise Unsent(
                f"{settings.url} refused the app's id or secret ({error.code}: {one_line(str(error.msg), 100)})."
                f" Check lark.app_id, {settings.app_secret_env} and lark.domain."
            ) from None
        except (OSError, ValueError, TypeError, AttributeError) as error:  # or something else has answered
            raise Unsent(
                f"Cannot reach {settings.url} ({type(error).__name__}). Check the network, and lark.domain."
            ) from None
        reset = next(
            (value for name, value in raw.headers.items() if name.lower() == "x-ogw-ratelimit-reset"), ""
        )
        return Response(answer, int(reset) if reset.isdecimal() else 0)


class Connection(lark.ws.Client):  # type: ignore[misc]
    """The SDK has no word for "connected", and gives up in silence, so three of its steps are wrapped."""

    def __init__(
        self, settings: LarkSettings, secret: str, bot: str, bridge: Bridge, report: Callable[[str], None]
    ) -> None:
        self._bot, self._bridge, self._report = bot, bridge, report
        self.is_up = threading.Event()
        self.on_failure: Callable[[ZsxError], None] = lambda error: None
        events = lark.EventDispatcherHandler.builder("", "")
        events.register_p2_customized_event("im.message.receive_v1", self._on_message)
        events.register_p2_card_action_trigger(self._on_press)
        super().__init__(settings.app_id, secret, event_handler=events.build(), domain=settings.url)
        self.on_reconnecting = lambda: report("The connection is lost. Reconnecting.")
        self.on_reconnected = lambda: report("Connected again.")

    def _on_message(self, data: Any) -> None:
        with self._reported():
            if message := incoming(data.event, self._bot):
                self._bridge.receive(message)

    def _on_press(self, data: Any) -> Json:
        with self._reported():
            user, press = data.event.operator.open_id, press_in(data.event.action.value)
            return response_with(self._bridge.press(data.header.event_id, user, press))

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._report(explained(error))
            raise  # so that the event is not acknowledged, and a message comes again

    async def _connect(self) -> None:
        try:
            await super()._connect()
        except Exception as error:
            if not self.is_up.is_set():
                await self._give_up(error)
            raise
        self.is_up.set()

    async def _reconnect(self) -> None:
        try:
            await super()._reconnect()
        except Exception as error:
            await self._give_up(error)

    async def _handle_data_frame(self, frame: Any) -> None:
        """The SDK hands on a press that comes as an event, and drops one that comes as a card frame."""
        for header in frame.headers:
            if (header.key, header.value) == ("type", "card"):
                header.value = "event"
        await super()._handle_data_frame(frame)

    async def _give_up(self, error: Exception) -> None:
        # The words of any other error may hold the ticket.
        why = one_line(str(error), 200) if isinstance(error, ClientException | ServerException) else None
        self.on_failure(
            ZsxError(
                f"Cannot open the long connection ({why or type(error).__name__})."
                " Check the network, and that the app receives its events by long connection."
            )
        )
        await asyncio.Future()
