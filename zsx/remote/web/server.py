"""The routes, and the one gate before them all."""

import asyncio
import hashlib
import logging
import re
import signal
import socket
import ssl
from base64 import b64encode
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import textual_serve
from aiohttp import WSCloseCode, hdrs, web
from aiohttp.typedefs import Handler

from zsx.remote.web.address import Address
from zsx.remote.web.page_app import PageApp, Size
from zsx.remote.web.tokens import Secrets, is_same

MOST_PAGES = 8
LOCKED, FULL = 4401, 4429
_MOST_MESSAGE_BYTES = 8 << 20  # a paste
_COOKIE_S = 30 * 86400
_SESSION = re.compile(r"(\w[\w.:@-]{0,127})?", re.ASCII)
_OWN = Path(__file__).with_name("static")
_BUNDLED = Path(textual_serve.__path__[0], "static")
_FILES = {
    "page.js": _OWN / "page.js",
    "page.css": _OWN / "page.css",
    "textual.js": _BUNDLED / "js/textual.js",
    "xterm.css": _BUNDLED / "css/xterm.css",
    "mono.ttf": _BUNDLED / "fonts/RobotoMono-VariableFont_wght.ttf",
}


class WebView:
    def __init__(self, address: Address, secrets: Secrets, app_command: Sequence[str]) -> None:
        """`app_command` is run for each page, with a session's id or nothing, the width and the height."""
        self._address, self._secrets, self._app_command = address, secrets, app_command
        self._sockets: set[web.WebSocketResponse] = set()
        # Inline, since a browser with no cookie can fetch no file.
        script, style = (_OWN / "gate.js").read_text("utf-8"), (_OWN / "gate.css").read_text("utf-8")
        head = (
            (_OWN / "head.html")
            .read_text("utf-8")
            .format(script=script, style=style, name=secrets.cookie_name)
        )
        self._page, self._gate = (head + (_OWN / f"{it}.html").read_text("utf-8") for it in ("page", "gate"))
        digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
        self._headers = {
            # The terminal makes its own style sheets as it runs.
            "Content-Security-Policy": f"default-src 'none'; script-src 'self' 'sha256-{digest}';"
            " style-src 'self' 'unsafe-inline'; font-src 'self'; img-src data:; connect-src 'self';"
            " base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
            "X-Frame-Options": "DENY",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "private, no-cache",
            "Server": "zsx",
        }

    async def serve(
        self, listener: socket.socket, tls: ssl.SSLContext | None, on_ready: Callable[[], object]
    ) -> None:
        """Until a signal comes."""
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        for name in ("aiohttp.server", "aiohttp.websocket", "textual-serve"):
            logging.getLogger(name).disabled = True  # they quote a request's headers
        runner = web.AppRunner(self.application(), access_log=None, shutdown_timeout=10)
        await runner.setup()
        try:
            await web.SockSite(runner, listener, ssl_context=tls).start()
            on_ready()
            await stopping.wait()
        finally:
            await runner.cleanup()

    def application(self) -> web.Application:
        @web.middleware
        async def gate(request: web.Request, handler: Handler) -> web.StreamResponse:
            return self._refusal(request) or await handler(request)

        application = web.Application(middlewares=[gate], client_max_size=1024)
        application.add_routes(
            [
                web.get("/", self._show_page),
                web.post("/login", self._log_in),
                web.get("/static/{name}", self._send_file),
                web.get("/ws", self._run_app),
            ]
        )
        application.on_response_prepare.append(self._add_headers)
        application.on_shutdown.append(self._close_pages)
        return application

    def _refusal(self, request: web.Request) -> web.Response | None:
        host, origin = request.headers.get(hdrs.HOST, ""), request.headers.get(hdrs.ORIGIN)
        if not self._address.knows_host(host):
            return web.Response(status=421, text="zsx does not answer to this name. Put it in web.url.\n")
        needs_origin = origin is not None or request.path in ("/login", "/ws")
        if needs_origin and not self._address.knows_origin(origin or "", host):
            return web.Response(status=403, text="This is not zsx's own page. Put its address in web.url.\n")
        cookie = request.cookies.get(self._secrets.cookie_name, "")
        if (request.method, request.path) == ("POST", "/login") or is_same(cookie, self._secrets.cookie):
            return None
        return web.Response(status=401, text=self._gate, content_type="text/html")

    async def _log_in(self, request: web.Request) -> web.Response:
        secrets = self._secrets
        if not is_same((await request.read()).decode(errors="replace"), secrets.token):
            return web.Response(status=401, text="That is not this server's token.\n")
        response = web.Response(text=secrets.key)
        response.set_cookie(
            secrets.cookie_name,
            secrets.cookie,
            max_age=_COOKIE_S,
            httponly=True,
            samesite="Lax",  # a link in a chat must work
            secure=request.headers[hdrs.ORIGIN].startswith("https:"),
        )
        return response

    async def _show_page(self, request: web.Request) -> web.Response:
        _session_of(request)
        return web.Response(text=self._page, content_type="text/html")

    async def _send_file(self, request: web.Request) -> web.FileResponse:
        if (path := _FILES.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        return web.FileResponse(path)

    async def _run_app(self, request: web.Request) -> web.WebSocketResponse:
        session = _session_of(request)
        try:
            size = msgspec.convert(dict(request.query), Size, strict=False)
        except msgspec.ValidationError:
            raise web.HTTPBadRequest(text="The width and height must be whole numbers above 0.\n") from None
        page = web.WebSocketResponse(heartbeat=20, protocols=["zsx"], max_msg_size=_MOST_MESSAGE_BYTES)
        await page.prepare(request)  # a page can read a close code, and cannot read a handshake's status
        key = request.headers.get(hdrs.SEC_WEBSOCKET_PROTOCOL, "").rpartition(",")[2].strip()
        if not is_same(key, self._secrets.key):
            await page.close(code=LOCKED)
        elif len(self._sockets) >= MOST_PAGES:
            await page.close(code=FULL)
        else:
            self._sockets.add(page)
            try:
                await PageApp([*self._app_command, session], page).serve(size)
            finally:
                self._sockets.discard(page)
        return page

    async def _add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(self._headers)

    async def _close_pages(self, application: web.Application) -> None:
        await asyncio.gather(*(page.close(code=WSCloseCode.GOING_AWAY) for page in self._sockets))


def _session_of(request: web.Request) -> str:
    if not _SESSION.fullmatch(session := request.query.get("session", "")):
        raise web.HTTPBadRequest(text="That is not a session's id. `zsx ls` lists them.\n")
    return session
