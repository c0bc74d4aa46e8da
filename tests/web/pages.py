"""A page's side of the server, without a browser."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import psutil
import pyte


class Screen:
    def __init__(self, width, height):
        self._screen = pyte.Screen(width, height)
        self.feed = pyte.ByteStream(self._screen).feed

    @property
    def text(self):
        return "\n".join(self._screen.display)


class Page:
    def __init__(self, socket):
        self.socket, self.screen, self.told = socket, Screen(120, 36), []

    async def listen(self):
        async for message in self.socket:
            if message.type == aiohttp.WSMsgType.BINARY:
                self.screen.feed(message.data)
            else:
                self.told.append(message.json())

    async def do(self, *actions):
        for action in actions:
            await self.socket.send_json(["action", action])

    async def type(self, text):
        await self.socket.send_json(["stdin", text])

    async def see(self, *texts):
        def is_seen():
            assert not self.socket.closed, self.told[-1:]
            return all(text in self.screen.text for text in texts)

        await eventually(is_seen, lambda: self.screen.text)


async def eventually(condition, explain=str):
    try:
        async with asyncio.timeout(20):
            while not condition():
                await asyncio.sleep(0.03)
    except TimeoutError:
        raise AssertionError(f"never came to pass\n{explain()}") from None


def client(served, **options):
    origin = f"http://127.0.0.1:{served['port']}"
    jar = aiohttp.CookieJar(unsafe=True)
    return aiohttp.ClientSession(origin, headers={"Origin": origin}, cookie_jar=jar, **options)


async def log_in(http, served):
    """Gives the key."""
    response = await http.post("/login", data=served["token"], raise_for_status=True)
    return await response.text()


@asynccontextmanager
async def opened(http, key, session=""):
    query = {"width": 120, "height": 36, "session": session}
    async with http.ws_connect("/ws", protocols=["zsx", key], params=query) as socket:
        listening = asyncio.create_task((page := Page(socket)).listen())
        yield page
        listening.cancel()


def apps_of(server):
    return psutil.Process(server.pid).children()
