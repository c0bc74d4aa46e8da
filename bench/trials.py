"""One run of one program at one kind of work. Each gives its figures by name."""

import time
from bisect import bisect
from contextlib import suppress
from random import Random
from time import monotonic

from bench.content import END_OF_REPLY, TYPED, reply
from bench.figures import Figures, spread
from bench.model import LONG_PROMPT, SHORT_REPLY, Model
from bench.programs import Program
from bench.recording import Recording

_IDLE_S = 10
_SETTLE_S = 3
_MOST_LAG_S = 20
_KEYS = 200


def start(program: Program) -> Figures:
    with Model([], 1) as model, _begin(program, model) as run:
        return {"start to first key, s": _usable_after(run)}


def open_long(program: Program, ready: str, command: list[str] | None = None) -> Figures:
    with Model([], 1) as model, _begin(program, model, command, ready) as run:
        seconds = _usable_after(run)
        time.sleep(1)  # work that was put off counts
        return {"CPU, s": run.family.cpu_seconds(), "to first key, s": seconds, "MB": run.family.megabytes()}


def rest(program: Program) -> Figures:
    with Model([], 1) as model, _begin(program, model) as run:
        _take_a_turn(run)
        before = run.family.thread_nanoseconds()
        time.sleep(_IDLE_S)
        used = sum(now - before.get(thread, 0) for thread, now in run.family.thread_nanoseconds().items())
        memory = {f"{kind.upper()}, MB": run.family.megabytes(kind) for kind in ("pss", "rss")}
        return {"idle CPU, %": used / _IDLE_S / 1e7, **memory}


def stream(program: Program, shape: str, size: int, rate: int) -> Figures:
    """Keys go out on a schedule of their own, so a stall counts against each one that it holds up."""
    with Model(reply(shape, size), rate) as model, _begin(program, model) as run:
        _take_a_turn(run)
        cpu = run.family.cpu_seconds()
        run.submit(LONG_PROMPT)
        if not model.has_begun.wait(30):
            raise TimeoutError(f"{program.name} did not ask the model")
        time.sleep(1)
        last_due, random, sent = model.last_due.value, Random(1), []
        gap = max(0.09, (last_due - monotonic()) / _KEYS)
        while monotonic() < last_due - 0.5:
            sent.append(run.press(TYPED))
            time.sleep(gap * random.uniform(0.6, 1.4))
        megabytes = run.family.megabytes()
        time.sleep(max(0, last_due + 1 - monotonic()))  # the emulator would take the program's core
        spent, measured_at = run.family.cpu_seconds(), monotonic()
        try:
            shown = run.shown_at(END_OF_REPLY, _MOST_LAG_S)
        except TimeoutError:
            shown = monotonic()
            print(f"{program.name} was cut off, so its lag and CPU are more than what is given.")
        if shown > measured_at:
            spent = run.family.cpu_seconds()
        run.catch_up()
        return {
            "CPU, s": spent - cpu,
            "lag, s": shown - last_due,
            **spread("key echo", _echoes(run, sent)),
            "MB near its end": megabytes,
        }


def _begin(program: Program, model: Model, command: list[str] | None = None, ready: str = "") -> Recording:
    program.use(model.url)
    return Recording(
        command or list(program.command), program.environment, program.project, ready or program.ready
    )


def _usable_after(run: Recording) -> float:
    """The time until a key shows. Some programs drop the first keys."""
    run.shown_at(run.ready, 120)
    for presses in range(1, 600):
        with suppress(TimeoutError):
            echoed = run.shown_at(TYPED, 0.1)
            run.press("\x7f" * presses)
            return echoed - run.started
        run.press(TYPED)
    raise TimeoutError(f"No key showed on:\n{run.text}")


def _take_a_turn(run: Recording) -> None:
    """So that what a program loads for its first turn is not charged to the next."""
    _usable_after(run)
    time.sleep(1)
    run.submit("hello")
    try:
        run.shown_at(SHORT_REPLY, 5)
    except TimeoutError:
        run.press("\r")  # Codex echoes keys before it takes an Enter
        run.shown_at(SHORT_REPLY)
    time.sleep(_SETTLE_S)
    run.catch_up()


def _echoes(run: Recording, sent: list[float]) -> list[float]:
    """A key that never shows has taken until now."""
    echoes, shown = [], run.keys_shown
    for count, at in enumerate(sent, 1):
        later = (shown[index] for index in range(bisect(shown, (at, 0)), len(shown)))
        echoes.append((next((when for when, keys in later if keys >= count), monotonic()) - at) * 1000)
    return echoes
