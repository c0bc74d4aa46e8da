"""Measures the app from outside, on a pty, beside an empty Textual app. Linux only.

    python bench/speed.py HARNESS [--runs N] [--only start|open|stream ...]

HARNESS is the folder with tuibench.py, mock.py and content.py. Everything runs in a scratch HOME, with no
keys, against a mock model on loopback. Each figure is a median over the runs.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from zsx.core import events as ev
from zsx.core.usage import Tokens
from zsx.core.values import Text
from zsx.store.journal import Journal, new_id
from zsx.store.log import Log

ZSX = str(Path(sys.executable).with_name("zsx"))
EMPTY_APP = """\
from textual.app import App
from textual.widgets import Input

class Empty(App):
    def compose(self):
        yield Input(placeholder="mock")

Empty().run()
"""
Result = dict[str, Any]


class Bench:
    def __init__(self, harness: Path, home: Path, runs: int) -> None:
        self.harness, self.home, self.runs = harness, home, runs
        self.environment = {
            "HOME": str(home),
            "ZSX_HOME": str(home / "zsx"),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
        }
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (home / "zsx").mkdir()
        (home / "project").mkdir()
        config = f'model = "local/mock"\nproviders.local.base_url = "http://127.0.0.1:{self.port}/v1"\n'
        (home / "zsx" / "config.toml").write_text(config)

    def measure(self, options: str, command: Sequence[str]) -> Result:
        harness = [sys.executable, str(self.harness / "tuibench.py"), *options.split(), "--", *command]
        output = subprocess.check_output(harness, env=self.environment, cwd=self.home / "project", text=True)
        result: Result = json.loads(output.splitlines()[-1])
        if "error" in result:
            sys.exit(output)
        with closing(Log(self.home / "zsx" / "zsx.db")) as log:  # or the next run would count these keys
            for key in log.drafts():
                log.save_draft(key, "")
        return result

    def compare(self, ready: str, commands: dict[str, list[str]]) -> None:
        """The commands take turns, after a round that only warms the caches."""
        options = f"--ready {ready} --settle 0.2"
        rounds = [
            [self.measure(options, command)["usable_s"] for command in commands.values()]
            for _ in range(3 * self.runs + 1)
        ]
        medians = [median(column) for column in zip(*rounds[1:], strict=True)]
        for name, seconds in zip(commands, medians, strict=True):
            print(f"{name}: usable in {seconds:.3f} s ({seconds / medians[0]:.2f}×)")

    def start(self) -> None:
        self.compare("mock", {"empty Textual app": [sys.executable, "-c", EMPTY_APP], "zsx": [ZSX]})

    def stream(self) -> None:
        options = "--ready mock --warm hello Short.reply --settle 4 --idle 20 --keys 100 --prompt bigreply"
        for shape in ("mixed", "fence"):
            with self._mock(shape):
                results = [self.measure(options, [ZSX]) for _ in range(self.runs)]
            figures = {
                "lag, s": [result["lag_s"] for result in results],
                "key echo p50 while streaming, ms": [result["stream_key_ms"]["p50"] for result in results],
                "key echo p99 while streaming, ms": [result["stream_key_ms"]["p99"] for result in results],
                "keys lost": [result["stream_key_ms"]["lost"] for result in results],
                "CPU for the reply, s": [result["stream_cpu_s"] for result in results],
                "PSS after the reply, MB": [result["stream_mem"]["pss_mb"] for result in results],
                "key echo p99 at rest, ms": [result["key_ms"]["p99"] for result in results],
                "idle CPU, %": [result["idle_cpu_pct"] for result in results],
                "PSS at rest, MB": [result["idle_mem"]["pss_mb"] for result in results],
            }
            for name, values in figures.items():
                print(f"{shape}: {name}: {median(values):g}  {values}")

    def open(self) -> None:
        sizes = (1000, 100_000)
        self.compare(
            "LASTMARK", {f"open {size:,} messages": [ZSX, "open", self._seed(size)] for size in sizes}
        )

    def _seed(self, count: int) -> str:
        """Whole turns, with the events and checkpoints that a worker would have left."""
        sys.path.insert(0, str(self.harness))
        from content import history

        texts = [text for _, text in history(count)]
        with closing(Log(self.home / "zsx" / "zsx.db")) as log:
            journal = Journal(log, new_id(), lambda _: None)
            events: list[ev.StoredEvent] = [ev.SessionStarted(str(self.home / "project"), "local/mock")]
            for prompt, reply in zip(texts[::2], texts[1::2], strict=True):
                events += [ev.TurnStarted(), ev.UserMessage(prompt), ev.StepStarted(1)]
                events += [
                    ev.AssistantMessage((Text(reply),)),
                    ev.UsageRecorded("local/mock", Tokens(10, 10)),
                ]
                events.append(ev.TurnEnded("success"))
            journal.record(*events)
            return journal.state.id

    @contextmanager
    def _mock(self, shape: str) -> Iterator[None]:
        command = [sys.executable, str(self.harness / "mock.py"), str(self.port)]
        with subprocess.Popen(
            command, env=self.environment | {"SHAPE": shape}, stderr=subprocess.DEVNULL
        ) as mock:
            try:
                while mock.poll() is None and not self._listening():
                    time.sleep(0.05)
                yield
            finally:
                mock.kill()

    def _listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def main() -> None:
    parts = ["start", "stream", "open"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("harness", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for part in arguments.only:
        with tempfile.TemporaryDirectory() as home:
            getattr(Bench(arguments.harness.resolve(), Path(home), arguments.runs), part)()


if __name__ == "__main__":
    main()
