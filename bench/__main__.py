"""Runs parts of the benchmark on what bench.install has put in .bench/. `make bench` does both. Linux only.

Each part gets a scratch HOME, no keys, and a network with only loopback. Name one to give it options of its
own, as in `peers --only stream`; with no name, all run.
"""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.install import FOLDER, PEERS

PARTS = ["peers", "watching", "workers", "hosts", "panes", "history", "lessons"]
_PYTHON = str(FOLDER / "venv" / "bin" / "python")
_WITH_ONLY_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def run(*arguments: str) -> int:
    unshare = ["unshare", "--net", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        environment["ZSX_BENCH_PEERS"] = str(FOLDER / "peers")
        return subprocess.call(
            [*unshare, *_WITH_ONLY_LOOPBACK, _PYTHON, *arguments], env=environment, cwd=FOLDER
        )


def describe_machine() -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next(
        (line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine()
    )
    print(f"{len(os.sched_getaffinity(0))} cores of {processor}, Linux {platform.release()}")
    print(f"Python {platform.python_version()}, {', '.join(PEERS)}", flush=True)


def main() -> None:
    named, options = sys.argv[1:2], sys.argv[2:]
    if named and named[0] not in PARTS:
        sys.exit(f"{__doc__}\nThe parts: {', '.join(PARTS)}.")
    describe_machine()
    if run("-c", "import textual; print('Textual', textual.__version__)"):
        sys.exit(
            "The benchmark needs `unshare`, `ip` and user namespaces, and `python -m bench.install` first."
        )
    failed = []
    for part in named or PARTS:
        print(f"\n## {part}", flush=True)
        if run("-m", f"bench.{part}", *options):
            failed.append(part)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
