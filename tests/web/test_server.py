import asyncio
import socket
import ssl
import subprocess
import sys
from contextlib import asynccontextmanager

import aiohttp
import psutil
import pytest
from aiohttp.test_utils import TestServer as Listening

from tests.support.rig import is_gone
from tests.web.pages import apps_of, client, eventually, log_in, opened
from zsx.cli import serving
from zsx.core.errors import ZsxError
from zsx.remote.web import page_app, server
from zsx.remote.web.address import Address, public_url
from zsx.remote.web.tokens import load_secrets

ROUTES = (
    "/",
    "/?session=a1",
    "/static/page.js",
    "/static/textual.js",
    "/download/x",
    "/none",
    "/ws",
    "/login",
)
WAITING_APP = ["sh", "-c", "echo __GANGLION__; cat >/dev/null"]


@asynccontextmanager
async def in_process(folders, command=WAITING_APP, public=None):
    secrets = load_secrets(folders, read_only=False)
    view = server.WebView(Address("127.0.0.1", 0, False, public_url(public)), secrets, command)
    async with Listening(view.application()) as listening, client({"port": listening.port}) as http:
        yield http, {"token": secrets.token, "port": listening.port}


async def handshake(http, key, path="/ws", **headers):
    """The status that refuses it, or else the code that closes it."""
    try:
        async with http.ws_connect(path, protocols=["zsx", key], headers=headers) as page:
            await page.send_json(["ping", "1"])
            await page.receive()
            return page.close_code
    except aiohttp.WSServerHandshakeError as error:
        return error.status


async def test_every_route_needs_the_token(folders):
    viewers = load_secrets(folders, read_only=True)
    async with in_process(folders) as (http, served):
        for wrong in ("", "x", "é\0", served["token"][:-1], viewers.token):
            assert (await http.post("/login", data=wrong)).status == 401
        name = load_secrets(folders, read_only=False).cookie_name
        for route in ROUTES:
            response = await http.get(route, headers={"Cookie": f"{name}={viewers.cookie}"})
            assert response.status == 401 and "needs the token" in await response.text()
            assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]

        response = await http.post("/login", data=served["token"])
        key, (cookie,) = await response.text(), response.cookies.values()
        assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Lax", "")
        assert len({served["token"], key, cookie.value}) == 3
        assert [(await http.get(route)).status for route in ROUTES[:6]] == [200, 200, 200, 200, 404, 404]
        assert (await http.get("/static/..%2Ftokens.py")).status == 404
        assert await handshake(http, key) is None
        # Any other server on this host is sent the cookie.
        for wrong in (cookie.value, viewers.key, "x"):
            assert await handshake(http, wrong) == server.LOCKED
        for query in ("session=a;id", "session=-x", f"session={'a' * 200}", "width=0", "height=x"):
            assert await handshake(http, key, f"/ws?{query}") == 400
        http.cookie_jar.clear()
        assert await handshake(http, key) == 401


async def test_only_its_own_names_and_pages_are_answered(folders):
    async with in_process(folders, public="https://zsx.example.test/team") as (http, served):
        key, here = await log_in(http, served), f"127.0.0.1:{served['port']}"
        for host, origin, outcome in (
            ("localhost:9000", "http://localhost:9000", None),  # through ssh -L
            ("[::1]:9000", "http://[::1]:9000", None),
            ("zsx.example.test", "https://zsx.example.test", None),  # through a proxy
            (here, "https://zsx.example.test", None),
            ("zsx.example.test", "http://zsx.example.test", 403),
            (here, "http://127.0.0.1:3000", 403),
            (here, "https://other.test", 403),
            (here, "null", 403),
            (here, "http://[", 403),
            ("other.test", "http://other.test", 421),
            ("localhost.other.test", "http://localhost.other.test", 421),
            ("other.test@localhost", "http://localhost", 421),
            ("localhost:x", "http://localhost", 421),
        ):
            assert await handshake(http, key, Host=host, Origin=origin) == outcome, (host, origin)
        proxied = await http.post(
            "/login", data=served["token"], headers={"Origin": "https://zsx.example.test"}
        )
        assert "Secure" in proxied.headers["Set-Cookie"]
        del http.headers["Origin"]
        assert await handshake(http, key) == 403


async def test_pages_are_bounded_and_an_app_that_fails_or_hangs_is_dealt_with(folders, monkeypatch):
    monkeypatch.setattr(server, "MOST_PAGES", 1)
    monkeypatch.setattr(page_app, "_LEAVING_S", 0.05)
    async with in_process(folders, ["sh", "-c", "echo __GANGLION__; exec sleep 99"]) as (http, served):
        before = set(psutil.Process().children())
        async with opened(http, key := await log_in(http, served)):
            assert await handshake(http, key) == server.FULL
            await eventually(lambda: set(psutil.Process().children()) - before)
            (app,) = set(psutil.Process().children()) - before
        await eventually(lambda: is_gone(app.pid))
    async with in_process(folders, ["sh", "-c", "echo No disk >&2; exit 1"]) as (http, served):
        async with opened(http, await log_in(http, served)) as page:
            await eventually(lambda: page.socket.closed)
        assert (page.told, page.socket.close_code) == ([["failure", "No disk"]], page_app.ENDED)


def test_a_token_lasts_until_it_is_renewed(folders):
    token, path = load_secrets(folders, read_only=False).token, folders.data / "web" / "token"
    assert load_secrets(folders, read_only=False).token == token and path.stat().st_mode & 0o777 == 0o600
    for spoil in (lambda: path.chmod(0o644), lambda: path.write_text("")):
        spoil()
        with pytest.raises(ZsxError, match="--renew"):
            load_secrets(folders, read_only=False)
        assert load_secrets(folders, read_only=False, renew=True).token != token


def test_a_bad_start_is_explained(folders, tmp_path, monkeypatch):
    def refusal(listen="127.0.0.1", port=0, cert=None, key=None):
        with pytest.raises(ZsxError) as raised:
            serving.serve(listen, port, cert, key, read_only=False, renew=True, as_json=False)
        return str(raised.value)

    (junk := tmp_path / "junk.pem").write_text("junk")
    for listen in ("0.0.0.0", "::", "", "box.test"):
        assert "only with TLS" in refusal(listen)
    assert "both --cert" in refusal(cert=junk)
    assert "not a certificate" in refusal(cert=junk, key=junk)
    assert "Cannot read" in refusal(cert=tmp_path / "none", key=junk)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refusal(port=taken.getsockname()[1])
    folders.config.mkdir()
    for url, words in (("http://box.test", "https://"), ("https://box.test/?token=1", "no token")):
        folders.config_file.write_text(f'web.url = "{url}"')
        assert words in refusal()
    monkeypatch.setitem(sys.modules, "textual_serve", None)
    assert "pip install 'textual-serve" in refusal()
    assert not (folders.data / "web").exists()


async def test_under_tls_an_app_knows_no_secret_and_ends_with_a_killed_server(rig, serve, need, tmp_path):
    cert, private = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=zsx -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([need("openssl"), *request.split(), "-out", cert, "-keyout", private], capture_output=True)
    process, served = serve("--cert", cert, "--key", private)
    origin = served["url"].rstrip("/")
    assert served["link"] == f"https://127.0.0.1:{served['port']}/#token={served['token']}"
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=cert))
    options = {"headers": {"Origin": origin}, "cookie_jar": aiohttp.CookieJar(unsafe=True)}
    async with aiohttp.ClientSession(origin, connector=connector, **options) as http:
        key = await log_in(http, served)
        async with opened(http, key, "gone") as page:
            for junk in ("{", "[]", '["resize", {"width": -1}]', '["stdin", 1]', '["action", "__init__"]'):
                await page.socket.send_str(junk)
            await page.see('No session has an id that starts with "gone"', "alt+t")
            await page.type("a draft\a")
            await page.see("that needs a terminal")
            (app,) = apps_of(process)
            known = repr((app.cmdline(), app.environ()))
            assert not [each for each in (served["token"], key, "TEXTUAL_DRIVER") if each in known]
            process.kill()
            await eventually(lambda: is_gone(app.pid))
    assert await asyncio.to_thread(process.communicate) == ("", "")
    assert list(rig.sessions.log.drafts().values()) == ["a draft"]
    assert not (rig.folders.data / "crash.txt").exists()
