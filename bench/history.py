"""Replay, fork and long sessions. Run it under an isolating wrapper, from the checkout:

python -m bench.history [replay] [fork] [long] [--turns 2000] [--window 16000]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import psutil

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

EVENTS = 100_000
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


def _seeded(rig: Rig) -> str:
    session, events = rig.start(), [event for number in range(EVENTS // 16 + 1) for event in _turn(number)]
    rig.sessions.log.append(session, events[: EVENTS - 1])
    return session


def replay(rig: Rig, _: argparse.Namespace) -> None:
    log, session, rates = rig.sessions.log, _seeded(rig), []
    for _run in range(7):
        began = time.process_time()
        assert fold(session, log.read(session)).seq == EVENTS
        rates.append(EVENTS / (time.process_time() - began))
    print(
        f"replay, from SQLite to the runtime: {median(rates):,.0f} events per CPU second, slowest {min(rates):,.0f}"
    )
    state, began = load_runtime(log, session), time.process_time()
    load_history(log, state)
    print(f"replay to the model's history: {EVENTS / (time.process_time() - began):,.0f}")


def forks(rig: Rig, _: argparse.Namespace) -> None:
    session, count = _seeded(rig), 200
    load_runtime(rig.sessions.log, session)

    def size() -> int:
        rig.sessions.log.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        return rig.folders.database.stat().st_size

    with closing(Sessions(rig.folders)) as sessions:
        for place, positions in (
            ("at the end", [None] * count),
            ("anywhere", range(1, EVENTS, EVENTS // count)),
        ):
            before, times = size(), []
            for at in positions:
                began = time.perf_counter()
                fork(sessions, session, at)
                times.append((time.perf_counter() - began) * 1000)
            cost = (size() - before) / count
            middle, p99, slowest = median(times), sorted(times)[-3], max(times)
            print(
                f"fork {place}: {middle:.1f} ms, p99 {p99:.1f}, slowest {slowest:.1f}; {cost:.0f} bytes each"
            )


def long_session(rig: Rig, options: argparse.Namespace) -> None:
    """One detached worker, which a job keeps alive. Each turn reads a 2 KB file and replies."""
    (rig.project / "part.py").write_text(LINE * 35)
    rig.configure(models={MODEL: {"context_window": options.window}})
    rig.server.window = options.window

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
    for turn in range(1, options.turns + 1):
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
    for name, (per_step, memory) in (
        ("turn 200", blocks[200]),
        ("the end", blocks[max(blocks)]),
        ("most", highest),
    ):
        print(f"{name}, over 100 turns: {per_step:.1f} ms of CPU a step, {memory:.1f} MB PSS")
    began = time.process_time()
    load_history(rig.sessions.log, load_runtime(rig.sessions.log, session))
    print(f"taking it up again: {(time.process_time() - began) * 1000:.1f} ms")
    print(
        f"{state.context.compactions} compactions, {rig.folders.database.stat().st_size / 1e6:.1f} MB on disk"
    )


def main() -> None:
    benches = {"replay": replay, "fork": forks, "long": long_session}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benches))
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--window", type=int, default=16_000)
    options = parser.parse_args()
    for name in options.names:
        with ExitStack() as stack:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            os.environ |= {"HOME": str(home), "ZSX_HOME": str(home / "zsx")}
            (project := home / "project").mkdir()
            rig = Rig(
                Folders.from_environment(), project, "anthropic", stack, WorkerOptions(is_detached=True)
            )
            benches[name](rig, options)


if __name__ == "__main__":
    main()
