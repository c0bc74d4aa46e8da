"""Commands that listen on a free loopback port."""

import shlex
import sys

from tests.support.rig import written_pid

_PROGRAM = """
import os, socket, sys, time
name, host, apart = sys.argv[1:]
if apart:
    os.setsid()
family = socket.AF_INET6 if ":" in host else socket.AF_INET
server = socket.create_server((host, 0), family=family)
client = socket.create_connection(server.getsockname()[:2])
datagrams = socket.socket(family, socket.SOCK_DGRAM)
datagrams.bind((host, 0))
with open(name, "w") as file:
    file.write(str(server.getsockname()[1]))
time.sleep(60)
"""


def listener(folder, name="port", host="127.0.0.1", *, own_session=False):
    """It writes its port to the file `name`. It also holds a connection and a UDP port, which do not count."""
    if not (program := folder / "listen.py").exists():
        program.write_text(_PROGRAM)
    return shlex.join([sys.executable, "-S", "listen.py", name, host, "yes" * own_session])


def port_in(folder, name="port"):
    return written_pid(folder / name)
