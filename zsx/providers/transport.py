"""HTTP to a provider. Whatever goes wrong on the way comes out as a ModelError."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

import httpx2

from zsx import __version__
from zsx.config.endpoints import Provider
from zsx.core.model import ModelError
from zsx.core.urls import is_loopback
from zsx.providers.failures import check_key, redacted, refusal

ERROR_BODY_BYTES = 64 * 1024
_CONNECT_TIMEOUT_S = 15
# Waking for each token of a fast model costs several times more than decoding it. So once a long
# stream of small chunks has been caught up with, the next ones are left to gather. The last one waits as long.
_GATHER_S = 0.01
_GATHER_OFF_SCREEN_S = 0.1
_GATHER_AFTER_CHUNKS = 20
_BACKLOG_BYTES = 16 * 1024  # with this much between two waits, chunks are gathering already
_CAUGHT_UP_S = 0.0003  # a read that takes longer had to wait for the network


class Transport:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._client: httpx2.AsyncClient | None = None

    @asynccontextmanager
    async def open(
        self, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """A successful response to a POST of `body`, or to a GET. The caller limits the time."""
        check_key(self._provider)
        try:
            client = self._client = self._client or self._new_client()
            if body is None:
                request = client.build_request("GET", url, headers=headers)
            else:
                headers = {**headers, "content-length": str(len(body)), "content-type": "application/json"}
                request = client.build_request("POST", url, headers=headers, content=_once(body))
                del body  # each subagent would hold a copy of its history while the reply streams
            if not 0 <= (request.url.port or 0) < 2**16:
                raise ValueError("its port is out of range")
        except (httpx2.InvalidURL, ValueError, ImportError, OSError) as error:
            raise self._error(
                f"Cannot use {self._provider.base_url}: {error}.",
                f"Check providers.{self._provider.name} in config.toml, and proxy and certificate variables.",
            ) from None
        try:
            response = await client.send(request, stream=True)
        except (httpx2.HTTPError, OSError, UnicodeError) as error:
            raise self._unreachable(error) from None
        try:
            if not response.is_success:
                said = await read_at_most(response, ERROR_BODY_BYTES)
                raise refusal(self._provider, response.status_code, response.headers, said)
            yield response
        finally:
            await response.aclose()

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    def _new_client(self) -> httpx2.AsyncClient:
        url = self._provider.base_url
        # Loading certificates is slow. For plain HTTP, a context that trusts nobody stands in, unused.
        verify = (
            httpx2.create_ssl_context()
            if url.startswith("https:")
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        return httpx2.AsyncClient(
            headers={"user-agent": f"zsx/{__version__}"},
            verify=verify,
            trust_env=not is_loopback(url),
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_S),
            limits=httpx2.Limits(max_connections=None),
        )

    def _unreachable(self, error: Exception) -> ModelError:
        provider = self._provider
        cause: BaseException = error
        while (deeper := cause.__cause__ or cause.__context__) and not isinstance(cause, ssl.SSLError):
            cause = deeper
        setting = f"providers.{provider.name}.base_url in config.toml"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return self._error(
                f"The certificate of {provider.base_url} is not trusted: {cause}.",
                f"Check {setting}, or name your own authority's file in SSL_CERT_FILE.",
            )
        reason = "connection refused" if isinstance(cause, ConnectionRefusedError) else str(error)
        reason = "timed out" if isinstance(error, httpx2.TimeoutException) else reason or "connection lost"
        fix = "Check that the server is running" if is_loopback(provider.base_url) else "Check your network"
        return self._error(
            f"Cannot reach {provider.base_url}: {reason.rstrip('.')}.",
            f"{fix}, and {setting}.",
            retryable=True,
        )

    def _error(self, cause: str, fix: str, *, retryable: bool = False) -> ModelError:
        return ModelError("connection", f"{redacted(cause, self._provider)} {fix}", retryable=retryable)


async def _once(body: bytes) -> AsyncIterator[bytes]:
    yield body


async def body_chunks(
    response: httpx2.Response, is_on_screen: Callable[[], bool] = lambda: True
) -> AsyncIterator[bytes]:
    """The body until it ends or breaks off. What was read tells whether it is whole."""
    count, since_wait, asked_at = 0, 0, time.monotonic()
    try:
        async for chunk in response.aiter_bytes():
            count += 1
            since_wait += len(chunk)
            waited = time.monotonic() - asked_at
            yield chunk
            if waited > _CAUGHT_UP_S:
                gather_s = _GATHER_S if is_on_screen() else _GATHER_OFF_SCREEN_S
                if waited < gather_s and count > _GATHER_AFTER_CHUNKS and since_wait < _BACKLOG_BYTES:
                    await asyncio.sleep(gather_s)
                since_wait = 0
            asked_at = time.monotonic()
    except (httpx2.HTTPError, OSError):
        return


async def read_at_most(response: httpx2.Response, limit: int) -> bytes:
    body = bytearray()
    async for chunk in body_chunks(response):
        body += chunk
        if len(body) >= limit:
            break
    return bytes(body[:limit])
