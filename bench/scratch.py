"""A scratch HOME with no keys, and the zsx of the Python that runs the benchmark."""

import os
import sys
from pathlib import Path

ZSX = str(Path(sys.executable).with_name("zsx"))
PEERS = Path(os.environ.get("ZSX_BENCH_PEERS", ".bench/peers")).absolute() / "node_modules" / ".bin"


def environment(home: Path) -> dict[str, str]:
    terminal = {"LANG": "C.UTF-8", "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    return {"HOME": str(home), "ZSX_HOME": str(home / "zsx"), "PATH": os.environ["PATH"], **terminal}
