"""Set ZSX_TEST_MCP_EVERYTHING to the program of npm's @modelcontextprotocol/server-everything, with node on PATH."""

import os
import socket
import sys
from contextlib import suppress

import pytest

from tests.mcp.helpers import call
from tests.support.model_server import Say
from tests.support.rig import on_every_protocol, until
from zsx.core import events as ev

EVERYTHING = os.environ.get("ZSX_TEST_MCP_EVERYTHING")
pytestmark = pytest.mark.skipif(not EVERYTHING, reason="needs ZSX_TEST_MCP_EVERYTHING")
OF_THE_SDK = """
import sys
from mcp.server.mcpserver import MCPServer
server = MCPServer("sdk")
@server.tool()
def add(a: int, b: int) -> int:
    return a + b
server.run(*["streamable-http"] * len(sys.argv[1:]), **{"port": int(port) for port in sys.argv[1:]})
"""


def serving(rig, arguments_for):
    """Gives the URL, once something listens there."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    rig.spawn(program=arguments_for(str(port)))

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    until(listens)
    return {"url": f"http://127.0.0.1:{port}/mcp"}


@on_every_protocol
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_reference_server(rig, transport):
    server = {"command": EVERYTHING}
    if transport == "http":
        server = serving(rig, lambda port: ["env", f"PORT={port}", EVERYTHING, "streamableHttp"])
    rig.configure(mcp={"toy": server | {"idle_timeout": 0}})
    calls = {
        "Echo: hé": call("echo", message="hé"),
        "is 5": call("get-sum", a=2, b=3),
        "temperature": call("get-structured-content", location="Chicago"),
        "MCP logo": call("get-tiny-image"),
        "[Link to the resource": call("get-resource-links", count=2),
        "[Resource demo://": call("get-resource-reference"),
        "completed": call("trigger-long-running-operation", duration=0.2, steps=2),
        "validation error": call("get-sum", a="two"),
    }
    assert rig.turn("go", Say(*calls.values()), "Done.").outcome == "success"
    for words, result in zip(calls, rig.events(ev.ToolResult), strict=True):
        assert words in result.output and result.is_error == ("error" in words)
    assert rig.notes("warning") == []


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_server_of_the_python_sdk(rig, transport):
    server = {"command": sys.executable, "args": ["-c", OF_THE_SDK]}
    if transport == "http":
        server = serving(rig, lambda port: [sys.executable, "-c", OF_THE_SDK, port])
    rig.configure(mcp={"toy": server | {"idle_timeout": 0}})
    rig.turn("go", call("add", a=2, b=3), "Done.")
    assert rig.outputs() == ["5"]
