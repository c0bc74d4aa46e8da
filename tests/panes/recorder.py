"""A program for a pane. It notes how it was started, and then every byte that it is sent."""

import json
import os
import sys
import tty
from pathlib import Path

tty.setraw(0)
with Path("received").open("wb", buffering=0) as received:
    Path("started").write_text(json.dumps({"arguments": sys.argv[1:], "environment": dict(os.environ)}))
    os.write(1, b"\x1b[?2004h\x1b[31mready\x1b[0m caf\xc3\xa9\r\n")
    while data := os.read(0, 65536):
        received.write(data)
