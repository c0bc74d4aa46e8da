"""Measures zsx on other agents' transcripts, from outside. Linux only.

    python -m bench watching [--runs N] [--only usage|older|tenfold|archive] [--keep FOLDER]

Everything runs in a scratch HOME, with no keys. The transcripts take 5.4 GB; --keep makes them once in that
folder, and reuses them.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import timeit
import uuid
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from unittest import mock

from bench.content import write_transcripts
from bench.scratch import PEERS, ZSX, environment
from bench.terminal import App
from zsx.config.folders import Folders
from zsx.sessions.host import Sessions
from zsx.sessions.searching.finding import find
from zsx.sessions.searching.indexing import text_index
from zsx.store.phrases import Phrase

PARTS = ["usage", "older", "tenfold", "archive"]
# A child's highest RSS starts from its parent's, so the parent is a small one.
_MEASURING = """
import os, sys, time
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, 1, 0)])
_, status, used = os.wait4(child, 0)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3)
sys.exit(bool(status))
"""
BIG = "b16b16b1-0000-4000-8000-000000000000"
QUERIES = ("the", "e", "LASTMARK", "a.py", "no such text", "漢字", "the queue", "the the the the the")


class Home:
    def __init__(self, path: Path) -> None:
        self.path, self.projects = path, path / ".claude" / "projects"
        self.environment = environment(path)

    def forget(self) -> None:
        shutil.rmtree(self.path / "zsx", ignore_errors=True)
        shutil.rmtree(self.projects / "live", ignore_errors=True)

    def run(self, *command: str) -> list[float]:
        """Wall seconds; and with its children, CPU seconds and the highest RSS in MB."""
        measuring = [sys.executable, "-S", "-c", _MEASURING, *command]
        return list(map(float, subprocess.check_output(measuring, env=self.environment).split()))

    def say(self, session: str, text: str) -> None:
        """Append a prompt to a session, which need not exist."""
        (folder := self.projects / ("big" if session == BIG else "live")).mkdir(exist_ok=True)
        row = {"type": "user", "message": {"role": "user", "content": text}, "uuid": str(uuid.uuid4())}
        row |= {"sessionId": session, "cwd": "/srv/code/live", "version": "2.1.358"}
        with (folder / f"{session}.jsonl").open("a") as file:
            print(json.dumps(row | {"timestamp": datetime.now(UTC).isoformat()}), file=file)


def corpus(path: Path, megabytes: int, *, with_big: bool = False, stop: str | None = "tool_use") -> Home:
    """With the big one, 200 MB of the sessions are joined into one."""
    home = Home(path)
    if not path.exists():
        write_transcripts(home.projects, megabytes, stop)
        if with_big:
            files = sorted(home.projects.glob("*/*.jsonl"))
            (home.projects / "big").mkdir()
            with (home.projects / "big" / f"{BIG}.jsonl").open("wb") as big:
                while big.tell() < 200e6:
                    file = files.pop()
                    big.write(file.read_bytes().replace(file.stem.encode(), BIG.encode()))
                    file.unlink()
            home.say(BIG, "LASTMARK")
    home.forget()
    sizes = [file.stat().st_size for file in home.projects.glob("*/*.jsonl")]
    print(f"\n{len(sizes):,} transcripts, {sum(sizes) / 1e6:,.0f} MB, the largest {max(sizes) / 1e6:.0f} MB")
    return home


def report(name: str, values: Sequence[float], against: Sequence[float] = ()) -> None:
    ratio = f" ({median(values) / median(against):.2f}×)" if against else ""
    print(f"{name}: {median(values):.3f}{ratio}, from {min(values):.3f} to {max(values):.3f}", flush=True)


def usage(home: Home, runs: int) -> None:
    rounds = []
    for _ in range(runs + 1):  # the first only warms the caches
        home.forget()
        commands = [(str(PEERS / "ccusage"), "claude", "daily", "--offline"), *[(ZSX, "usage")] * 2]
        rounds.append([figure for command in commands for figure in home.run(*command, "--json")[1:]])
    peer, peer_memory, cold, memory, warm, _ = zip(*rounds[1:], strict=True)
    report("ccusage, CPU s", peer)
    report("zsx usage, cold, CPU s", cold, peer)
    report("zsx usage, nothing changed, CPU s", warm, peer)
    report("ccusage, RSS at most, MB", peer_memory)
    report("zsx usage, cold, RSS at most, MB", memory, peer_memory)


def status(home: Home, runs: int) -> None:
    home.run(ZSX, "ls")
    rounds, session = [], str(uuid.uuid4())
    for _ in range(5 * runs):
        home.say(session, "go on")
        commands = [(ZSX, "status"), (sys.executable, "-c", "import typer"), (ZSX, "status")]
        rounds.append([home.run(*command)[0] for command in commands])
    changed, typer, unchanged = zip(*rounds, strict=True)
    report("importing typer, s", typer)
    report("zsx status, with a new line to read, s", changed, typer)
    report("zsx status, nothing changed, s", unchanged, typer)


def search(home: Home, runs: int) -> None:
    """A query as the app makes it, and then the whole command."""
    with closing(Sessions(Folders.under(home.path / "zsx"))) as sessions:
        with mock.patch.dict(os.environ, home.environment, clear=True):
            index = text_index(sessions.watched)
        for query in QUERIES:
            times = timeit.repeat(
                lambda: index.run(lambda each: find(sessions, each, Phrase(query), 50)),  # noqa: B023
                number=1,
                repeat=runs,
            )
            report(f'searching "{query}", ms', [seconds * 1000 for seconds in times])
        index.close()
    report("zsx search, s", [home.run(ZSX, "search", "LASTMARK", "--json")[0] for _ in range(runs)])


def archive(home: Home, runs: int) -> None:
    tails = []
    for _ in range(runs):
        home.forget()
        with App([ZSX, "open", BIG], home.environment) as app:
            tails.append(app.wait_for("LASTMARK"))
    report("start to the big one's tail, with no index, s", tails)
    home.forget()
    with App([ZSX], home.environment) as app:
        first_scan(app)
        print(f"memory at rest, MB: {app.megabytes():.0f}")
        live(home, app)
    with App([ZSX, "open", BIG], home.environment) as app:
        print(f"start to the big one's tail, indexed, s: {app.wait_for('LASTMARK'):.2f}")
    search(home, runs)
    status(home, runs)


def first_scan(app: App) -> None:
    print(f"start to the first progress, with no index, s: {app.wait_for('reading'):.2f}")
    echoes, peak = app.type_while_indexing()
    report("key echo during the first scan, ms", echoes)
    print(f"first scan: {app.age:.1f} s, at most {peak:.0f} MB")
    app.send("\x12")  # Ctrl+R
    started = app.age
    app.wait_for("Search")
    _, peak = app.type_while_indexing()
    print(f"search index: {app.age - started:.1f} s, at most {peak:.0f} MB")
    app.send("\x1b")


def live(home: Home, app: App) -> None:
    """At random moments, so that the wait for the next frame counts fairly."""
    rng, new, lines = random.Random(1), [], []
    for number in range(5):  # more would fall below the screen
        app.drain(rng.uniform(0.2, 0.4))
        home.say(session := str(uuid.uuid4()), word := f"NEW{number}X")
        new.append(app.time_until(word) * 1000)
    report("a new session shows after, ms", new)
    app.send(f"\x10{word}")  # Ctrl+P
    app.drain(1)
    app.send("\r")
    for number in range(30):
        app.drain(rng.uniform(0.2, 0.4))
        home.say(session, word := f"LINE{number}X")
        lines.append(app.time_until(word) * 1000)
    report("a new line shows after, ms", lines)
    before = app.bytes_read()
    home.say(BIG, "LASTMARK again")
    app.drain(2)
    print(
        f"read after a line was added to the big one, index included, KB: {(app.bytes_read() - before) / 1e3:.0f}"
    )
    before, cpu = app.bytes_read(), app.cpu_seconds()
    app.drain(20)
    print(f"idle: {(app.cpu_seconds() - cpu) / 20:.2%} CPU, {app.bytes_read() - before} bytes read in 20 s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        if "usage" in arguments.only:
            usage(home := corpus(folder / "usage", 300), arguments.runs)
            status(home, arguments.runs)
        if "older" in arguments.only:
            usage(corpus(folder / "older", 300, stop=None), arguments.runs)
        if "tenfold" in arguments.only:
            usage(corpus(folder / "tenfold", 3000), arguments.runs)
        if "archive" in arguments.only:
            archive(corpus(folder / "archive", 1800, with_big=True), arguments.runs)


if __name__ == "__main__":
    main()
