"""A script: the first process of a pane. It asks zsx what to run, and becomes that.

So no multiplexer or shell parses the command, and no file or argument holds the environment.
"""

import json
import os
import signal
import socket
import sys


def main(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as zsx:
        zsx.connect(path)
        zsx.sendall(json.dumps([os.getpid(), dict(os.environ)]).encode() + b"\n")
        command, cwd, environment = json.loads(zsx.makefile("rb").readline())
        if "HERDR_ENV" in os.environ:  # a shell has echoed the line that started this
            os.write(1, b"\x1b[H\x1b[2J")
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
            signal.signal(number, signal.SIG_DFL)
        try:
            os.chdir(cwd)
            os.execvpe(command[0], command, environment)  # closes the socket, which tells of success
        except (OSError, ValueError) as error:
            zsx.sendall(str(getattr(error, "strerror", error)).encode())


if __name__ == "__main__":
    main(sys.argv[1])
