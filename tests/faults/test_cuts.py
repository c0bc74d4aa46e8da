"""A connection ends at any byte. ZSX_TEST_EVERY_BYTE=1 tries each, and not a sample."""

import asyncio
import os
import socket
import struct
import threading
from contextlib import suppress

import pytest

from tests.providers.helpers import HELLO, Heard
from tests.providers.test_streams import events, unescaped
from tests.support.model_server import Call, Say
from tests.support.rig import on_every_protocol
from zsx.config.endpoints import Endpoint, Provider
from zsx.config.settings import ModelSettings
from zsx.core import events as ev
from zsx.core.model import ModelError
from zsx.core.usage import Tokens
from zsx.providers.connect import connect
from zsx.sessions.workers import link

EVERY_BYTE = bool(os.environ.get("ZSX_TEST_EVERY_BYTE"))
HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
SAY = Say("Né 😀.", Call("write", path="a", text="all"), reasoning="Hm.", tokens=Tokens(1, 2))


@on_every_protocol
@pytest.mark.parametrize("framing", ["chunked", "until closed", "reset"])
async def test_a_cut_reply_is_tried_again_or_is_whole(protocol, framing):
    pieces = list(map(unescaped, events(protocol, SAY)))
    whole = HEAD + b"connection: close\r\n\r\n" + b"".join(pieces)
    if framing != "until closed":
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in (*pieces, b""))
        whole = HEAD + b"connection: close\r\ntransfer-encoding: chunked\r\n\r\n" + chunks

    async def answer(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.lower().partition(b"content-length:")[2].split()[0]))
        if framing == "reset" and cut < len(whole):
            writer.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            )
        writer.write(whole[:cut])
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        model = connect(
            Endpoint(Provider("local", protocol, url, None), "m", ModelSettings()), stall_timeout_s=20
        )
        for cut in (*range(0, len(whole), 1 if EVERY_BYTE else 61), len(whole)):
            try:
                reply = await model.stream(HELLO, Heard())
            except ModelError as error:
                assert error.retryable and cut < len(whole), (cut, error)
                assert SAY.text.startswith(
                    ev.AssistantMessage(error.partial.parts).text if error.partial else ""
                )
            else:
                message = ev.AssistantMessage(reply.parts)
                said = message.text, [call.arguments for call in message.tool_calls], reply.stop_reason
                assert said == (SAY.text, [{"path": "a", "text": "all"}], "tool_calls"), cut
        await model.close()


def cut_after(worker, count, towards_worker):
    """Stands between a client and its worker, and hangs up on both once so many bytes have gone one way."""
    ours, clients = socket.socketpair()
    worker.setblocking(True)
    clients.setblocking(False)

    def pass_on(source, target, left):
        with suppress(OSError):
            while left and (data := source.recv(left)):
                target.sendall(data)
                left -= len(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def run():
        cut, other = (ours, worker) if towards_worker else (worker, ours)
        with ours, worker:
            (back := threading.Thread(target=pass_on, args=(other, cut, 1 << 20))).start()
            pass_on(cut, other, count)
            back.join()

    threading.Thread(target=run, daemon=True).start()
    return clients


@pytest.mark.parametrize("towards_worker", [True, False])
def test_a_prompt_runs_once_wherever_the_workers_socket_is_cut(rig, monkeypatch, towards_worker):
    real, due = link.connect, []

    def connect_and_cut(*where):
        connection = real(*where)
        return cut_after(connection, due.pop(), towards_worker) if connection and due else connection

    monkeypatch.setattr(link, "connect", connect_and_cut)
    rig.configure(models={"local/scripted": {"context_window": 1_000_000}})
    cuts = range(0, 260 if towards_worker else 600, 1 if EVERY_BYTE else 47)
    for cut in cuts:
        due.append(cut)
        rig.turn(f"prompt {cut}", f"reply {cut}")
        assert not due and rig.caught_up().messages[-1].event.text == f"reply {cut}"
    assert [message.text for message in rig.events(ev.UserMessage)] == [f"prompt {cut}" for cut in cuts]
    assert rig.outcomes() == ["success"] * len(cuts)
