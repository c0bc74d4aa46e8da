import base64
import sys
from pathlib import Path

from tests.support.model_server import Call
from tests.support.rig import until

GIF = base64.b64encode(
    bytes.fromhex("47494638396101000100000000 2c000000000100010000 0202440100 3b")
).decode()
TOY = str(Path(__file__).with_name("toy_server.py"))


def toy(*quirks, **settings):
    return {"command": sys.executable, "args": ["-S", TOY, *quirks], "idle_timeout": 0} | settings


def call(tool, server="toy", /, **arguments):
    return Call(f"mcp__{server}__{tool}", **arguments)


def pids(project):
    path = project / "pids"
    return [int(pid) for pid in until(lambda: path.exists() and path.read_text().split())]
