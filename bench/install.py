"""Puts zsx as a user gets it, from its wheel, and the peers in .bench/. It needs Node 22 or newer."""

import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
FOLDER = CHECKOUT / ".bench"
PEERS = [
    "@mariozechner/pi-coding-agent@0.73.1",
    "@openai/codex@0.177.3",
    "opencode-ai@1.19.5",
    "ccusage@20.0.24",
]
_FOR_THE_BENCHMARK = ["pyte", "pytest"]  # some parts use the tests' model server


def main() -> None:
    node = shutil.which("node") and subprocess.check_output(["node", "--version"], text=True)
    if not node or int(node[1:].split(".")[0]) < 22:
        sys.exit("The peers need Node 22 or newer. Put it first on PATH.")
    pip = str(FOLDER / "venv" / "bin" / "pip")
    shutil.rmtree(FOLDER / "wheel", ignore_errors=True)
    subprocess.check_call([sys.executable, "-m", "venv", FOLDER / "venv"])
    subprocess.check_call([pip, "wheel", "-q", "--no-deps", "-w", FOLDER / "wheel", CHECKOUT])
    wheel = next((FOLDER / "wheel").iterdir())
    subprocess.check_call([pip, "install", "-q", wheel, *_FOR_THE_BENCHMARK])
    subprocess.check_call(
        [pip, "install", "-q", "--force-reinstall", "--no-deps", wheel]
    )  # of the same version
    subprocess.check_call(["npm", "install", "--silent", "--no-audit", "--prefix", FOLDER / "peers", *PEERS])
    for name in ("bench", "tests"):  # run from here, they import the wheel's zsx and not the checkout's
        if not (FOLDER / name).exists():
            (FOLDER / name).symlink_to(f"../{name}")


if __name__ == "__main__":
    main()
