"""Measures zsx beside pi, Codex and OpenCode, and beside itself at ten times the work. Linux only."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import trials
from bench.content import END_OF_HISTORY
from bench.figures import Contest, Figures, compare
from bench.model import Model
from bench.programs import Codex, Empty, OpenCode, Pi, Program, Zsx

PROGRAMS = {"zsx": Zsx, "pi": Pi, "codex": Codex, "opencode": OpenCode}
STREAMS = {
    "stream": ("20,000 tokens at 1,000/s", "mixed", 20_000, 1000),
    "slow": ("1,000 tokens at 100/s", "mixed", 1000, 100),
    "fence": ("One code block of 1,600 lines at 1,000 tokens/s", "fence", 1600, 1000),
}
PARTS = ["start", "rest", *STREAMS, "open", "tenfold"]
_TENFOLD_RATE = 5000


def opening(program: Program, messages: int) -> Callable[[], Figures]:
    with Model([], 1) as model:
        program.use(model.url)
        trial = partial(trials.open_long, program, END_OF_HISTORY, program.with_history(messages))
    trial()  # some index a session when they first open it
    return trial


def contests(part: str, programs: list[Program], root: Path) -> Iterator[tuple[str, Contest]]:
    if part == "start":
        yield "Starting", {it.name: partial(trials.start, it) for it in [*programs, Empty(root / "empty")]}
    elif part == "rest":
        yield "At rest after a turn", {it.name: partial(trials.rest, it) for it in programs}
    elif part in STREAMS:
        title, *work = STREAMS[part]
        yield title, {it.name: partial(trials.stream, it, *work) for it in programs}
    elif part == "open":
        yield "Opening 10,000 messages", {it.name: opening(it, 10_000) for it in programs}
    else:
        for unit, shape, size in (("tokens", "mixed", 20_000), ("lines of code", "fence", 1600)):
            stream = partial(trials.stream, Zsx(root / shape), shape, rate=_TENFOLD_RATE)
            sizes = {f"{each:,} {unit}": partial(stream, each) for each in (size, 10 * size)}
            yield f"zsx at {_TENFOLD_RATE:,} tokens/s", sizes
        yield "zsx opening", {f"{n:,} messages": opening(Zsx(root / str(n)), n) for n in (10_000, 100_000)}
        crowded = {f"{n:,} sessions": Zsx(root / f"{n} sessions").with_sessions(n) for n in (300, 3000)}
        yield "zsx starting", {name: partial(trials.open_long, it, it.ready) for name, it in crowded.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="starting has three times as many")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        programs = [PROGRAMS[name](Path(scratch, name)) for name in arguments.programs]
        for program in programs:
            trials.start(program)  # a first start sets things up, and warms the caches
        for part in arguments.only:
            for title, contest in contests(part, programs, Path(scratch)):
                compare(title, contest, arguments.runs * (3 if part == "start" else 1))


if __name__ == "__main__":
    main()
