"""Replay, fork and long sessions.

python -m bench history [replay] [fork] [long] [--events N ...] [--turns N] [--window N ...] [--runs N]

Replay and forks are measured at the usual size and at ten times that.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from statistics import median

import psutil

from bench.figures import Figures
from tests.support.model_server import Call, Say
from tests.support.rig import MODEL, Rig, until
from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.fold import fold
from zsx.core.usage import Tokens
from zsx.core.values import Text, ToolCall
from zsx.sessions.branches.forking import fork
from zsx.sessions.host import Sessions
from zsx.store.checkpoints import load_runtime
from zsx.store.histories import load_history

_TURNS_AT_ONCE = 1000
LINE = "def handle(request): return respond(request, status=200)\n"


def _turn(number: int) -> Iterator[ev.StoredEvent]:
    """A prompt, two calls with 1 KB of output each, and a reply."""
    usage = ev.UsageRecorded(MODEL, Tokens(900, 80, 20_000), 1_000_000, 900, 200_000, request=f"zsx {number}")
    yield from (ev.TurnStarted(f"q{number}"), ev.UserMessage(f"Look at part {number}, and say what it does."))
    for step in (1, 2):
        call = ToolCall(f"c{number}_{step}", "read", {"path": f"src/part{number}.py"})
        yield from (ev.StepStarted(step), ev.AssistantMessage((call,), MODEL, "tool_calls"), usage)
        yield from (ev.ToolStarted(call.id), ev.ToolResult(call.id, "read", LINE * 18, subject=call.subject))
    yield from (ev.StepStarted(3), ev.AssistantMessage((Text("It answers requests. " * 15),), MODEL), usage)
    yield ev.TurnEnded("success")


@contextmanager
def _scratch_rig() -> Iterator[Rig]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ |= {"HOME": str(home), "ZSX_HOME": str(home / "zsx")}
        (project := home / "project").mkdir()
        yield Rig(Folders.from_environment(), project, "anthropic", stack, WorkerOptions(is_detached=True))


def _seeded(rig: Rig, size: int) -> str:
    session, events = rig.start(), islice(chain.from_iterable(map(_turn, range(size))), size - 1)
    while batch := list(islice(events, 16 * _TURNS_AT_ONCE)):
        rig.sessions.log.append(session, batch)
    load_runtime(rig.sessions.log, session)  # which leaves snapshots, as a worker would have
    return session


def replay(rig: Rig, session: str, size: int) -> Figures:
    log, state = rig.sessions.log, load_runtime(rig.sessions.log, session)
    began = time.process_time()
    assert fold(session, log.read(session)).seq == size
    folded = time.process_time()
    load_history(log, state)
    return {
        "replay from SQLite to the runtime, events per CPU second": size / (folded - began),
        "replay to the model's history, events per CPU second": size / (time.process_time() - folded),
    }


def forks(rig: Rig, session: str, size: int) -> Figures:
    count, figures = 200, {}

    def on_disk() -> int:
        rig.sessions.log.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        return rig.folders.database.stat().st_size

    with closing(Sessions(rig.folders)) as sessions:
        for place, positions in (("at the end", [None] * count), ("anywhere", range(1, size, size // count))):
            before, times = on_disk(), []
            for at in positions:
                began = time.perf_counter()
                fork(sessions, session, at)
                times.append((time.perf_counter() - began) * 1000)
            figures |= {
                f"fork {place}, ms": median(times),
                f"fork {place}, ms at p99": sorted(times)[-3],
                f"fork {place}, ms at worst": max(times),
                f"fork {place}, bytes each": (on_disk() - before) / count,
            }
    return figures


def long_session(rig: Rig, turns: int, window: int) -> Figures:
    """One detached worker, which a job keeps alive. Each turn reads a 2 KB file and replies."""
    (rig.project / "part.py").write_text(LINE * 35)
    rig.configure(models={MODEL: {"context_window": window}})
    rig.server.window = window

    def model(received):
        rig.requests.clear()
        if not received.tools:
            return "The user had parts read, and each answers requests. " * 20
        return (
            "It answers requests. " * 15
            if received.messages[-1][0] == "tool"
            else Say(Call("read", path="part.py"))
        )

    rig.server.default = model
    session = rig.start()
    rig.send(cmd.RunShell("sleep 100000"))
    job = rig.wait(lambda state: state.running_jobs)[0]
    worker = next(
        each
        for each in psutil.Process(job.pid).parents()
        if "zsx.sessions.workers.detached" in each.cmdline()
    )
    marks = {}
    for turn in range(1, turns + 1):
        rig.send(cmd.Prompt(f"Look at part {turn}, and say what it does."))
        state = rig.wait(lambda state, turn=turn: len(state.turn_durations_ms) == turn and state)
        assert state.outcome == "success", state.outcome_detail
        if turn % 100 == 0:
            marks[turn] = (sum(worker.cpu_times()[:2]), state.usage.main.calls, worker.memory_full_info().pss)
    rig.sessions.shut_down([session])
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    blocks = {
        turn: ((cpu - marks[turn - 100][0]) / (steps - marks[turn - 100][1]) * 1000, memory / 1e6)
        for turn, (cpu, steps, memory) in marks.items()
        if turn > 100
    }
    highest = map(max, zip(*blocks.values(), strict=True))
    figures = {}
    for name, (per_step, memory) in (
        ("at turn 200", blocks[200]),
        ("at the end", blocks[max(blocks)]),
        ("at most", highest),
    ):
        figures |= {f"{name}, over 100 turns: ms of CPU a step": per_step, f"{name}: MB of PSS": memory}
    began = time.process_time()
    load_history(rig.sessions.log, load_runtime(rig.sessions.log, session))
    return figures | {
        "taking it up again, ms": (time.process_time() - began) * 1000,
        "compactions": state.context.compactions,
        "MB on disk": rig.folders.database.stat().st_size / 1e6,
    }


def _report(title: str, runs: list[Figures]) -> None:
    print(f"{title}, median of {len(runs)}")
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"  {name}: {median(values):,.1f} ({min(values):,.1f} to {max(values):,.1f})", flush=True)


def main() -> None:
    of_a_log = {"replay": replay, "fork": forks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*of_a_log, "long"])
    parser.add_argument("--events", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--window", type=int, nargs="+", default=[16_000, 200_000])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    benches = [of_a_log[name] for name in options.names if name != "long"]
    for size in options.events if benches else ():
        with _scratch_rig() as rig:
            session = _seeded(rig, size)
            for bench in benches:
                _report(f"{size:,} events", [bench(rig, session, size) for _ in range(options.runs)])
    for window in options.window if "long" in options.names else ():
        runs = []
        for _ in range(options.runs):
            with _scratch_rig() as rig:
                runs.append(long_session(rig, options.turns, window))
        _report(f"{options.turns:,} turns in a window of {window:,}", runs)


if __name__ == "__main__":
    main()
