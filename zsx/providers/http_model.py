"""One attempt at a streamed reply, for any protocol."""

import asyncio
import re
from collections.abc import AsyncIterator

from zsx.config.endpoints import Endpoint
from zsx.core.model import ModelError, ModelRequest, Reply, StreamListener
from zsx.core.values import Reasoning
from zsx.providers import wire_json
from zsx.providers.adapter import Adapter, Json, Reader, StreamFailed
from zsx.providers.draft import Draft
from zsx.providers.failures import redacted, stream_failure, wrong_format
from zsx.providers.sse import EventSplitter
from zsx.providers.transport import ERROR_BODY_BYTES, Transport, body_chunks

# Reading a finished response to its end lets the connection be used again, which is worth a short wait.
_DRAIN_S = 0.2
_STALL_SLACK = 0.01  # a stall is noticed so much later, to save setting a timer for each token
_WINDOW_FULL = "model_context_window_exceeded"


class HttpModel:
    def __init__(self, endpoint: Endpoint, adapter: Adapter, stall_timeout_s: float) -> None:
        self._provider = endpoint.provider
        self._adapter = adapter
        self._stall_timeout_s = stall_timeout_s
        self._transport = Transport(endpoint.provider)

    async def stream(self, request: ModelRequest, listener: StreamListener) -> Reply:
        """A request that is refused for something optional goes again at once, without it."""
        adapter = self._adapter
        body = adapter.body(request)
        while True:
            try:
                return adapter.finished(request, await self._attempt(body, listener))
            except ModelError as error:
                if not (
                    _is_refusal(error)
                    and (other := adapter.after_refusal(request, body, error.message.lower()))
                ):
                    raise
                body = other

    async def _attempt(self, body: Json, listener: StreamListener) -> Reply:
        provider, adapter = self._provider, self._adapter
        url, headers = adapter.stream_url(), adapter.headers(provider)
        draft = Draft(listener)
        began = False
        try:
            try:
                async with (
                    asyncio.timeout(self._stall_timeout_s) as stall,
                    self._transport.open(url, headers, wire_json.encode(body)) as response,
                ):
                    began = True
                    chunks = body_chunks(response, listener.is_on_screen)
                    await self._read(chunks, adapter.reader(draft), stall)
            except TimeoutError:
                if draft.stop_reason is None:
                    raise self._stalled(began) from None
            reply = draft.reply()
            if reply.raw_stop_reason == _WINDOW_FULL and all(isinstance(p, Reasoning) for p in reply.parts):
                raise stream_failure(provider, f"There was no room for a reply ({_WINDOW_FULL}).")
        except ModelError as error:
            if began:
                error.partial = draft.reply(failed=True)
            raise
        return reply

    async def close(self) -> None:
        await self._transport.close()

    async def _read(self, chunks: AsyncIterator[bytes], reader: Reader, stall: asyncio.Timeout) -> None:
        draft, splitter, now = reader.draft, EventSplitter(), asyncio.get_running_loop().time
        opening = b""  # kept in case this turns out to be no stream
        has_events, rewind_at = False, 0.0
        async for chunk in chunks:
            progress = draft.progress
            try:
                events = splitter.feed(chunk)
                finished = self._take(events, reader)
            except ValueError as error:
                if draft.stop_reason:
                    return
                raise self._broken(
                    f"sent something unreadable ({redacted(str(error), self._provider)})"
                ) from None
            if finished:
                stall.reschedule(now() + _DRAIN_S)
                async for _ in chunks:
                    pass
                return
            if draft.progress != progress and now() >= rewind_at:
                rewind_at = now() + self._stall_timeout_s * _STALL_SLACK
                stall.reschedule(rewind_at + self._stall_timeout_s)
            has_events = has_events or bool(events)
            if not has_events and len(opening) < ERROR_BODY_BYTES:
                opening += chunk
        try:
            self._take(splitter.flush(), reader)
        except ValueError:
            has_events = True  # the last one was cut in two
        if draft.stop_reason:
            return
        start = opening.lstrip()
        if not has_events and not any(
            word.startswith(start[: len(word)]) for word in (b":", b"data", b"event")
        ):
            raise wrong_format(self._provider, "a stream of events", opening)
        raise self._broken("closed the connection before its reply was finished")

    def _take(self, events: list[bytes], reader: Reader) -> bool:
        try:
            finished = any(map(reader.read, events))
        except StreamFailed as failure:
            raise stream_failure(self._provider, failure.error) from None
        if finished and reader.draft.stop_reason is None:
            reader.draft.stop_reason = "end"
        return finished

    def _broken(self, what: str) -> ModelError:
        return ModelError("stream_error", f"{self._provider.name} {what}.", retryable=True)

    def _stalled(self, began: bool) -> ModelError:
        return ModelError(
            "stream_error" if began else "connection",
            f"{self._provider.name} made no progress for {self._stall_timeout_s:g} seconds. "
            "If the model is just slow, raise limits.stall_timeout in config.toml.",
            retryable=True,
        )


def _is_refusal(error: ModelError) -> bool:
    """Gateways refuse an id under any status, and also inside a stream."""
    if error.partial and error.partial.parts:
        return False
    if re.search("previous.response", error.message, re.IGNORECASE):
        return error.kind != "context_overflow"
    return error.kind in ("bad_request", "stream_error") and not error.retryable
