"""Choosing from many lessons. Run it under an isolating wrapper, from the checkout:

python -m bench.lessons [--lessons 10000] [--files 500]

Times are of the processor. Cold is the first choice in a new process, as a worker makes it.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from itertools import accumulate, product
from pathlib import Path
from statistics import median

from zsx.agent.lessons import LessonBook
from zsx.agent.lessons.files import Checkout
from zsx.agent.lessons.giving import hand_over
from zsx.core import events as ev
from zsx.core.history import History
from zsx.core.runtime import SessionRuntime
from zsx.core.values import Lesson
from zsx.store.log import LESSONS, Log, now_ms

WORDS = ["".join(letters) for letters in product("bdfgklmnpr", "aiou", "klmnprtvxz", "aiou", "kmnt")]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))  # as in real text
PROMPTS = {"short": 12, "long": 2000}  # words
RUNS = 9


def _text(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=words))


def _seed(log: Log, project: Path, lessons: int, files: int) -> None:
    """Every other lesson cites a file."""
    chance, checkout, now = random.Random(1), Checkout(project), now_ms()
    for number in range(files):
        (project / f"part{number}.py").write_text(_text(chance, 1000))
    cites = [checkout.citations([f"part{number}.py"]) for number in range(files)]
    events = [
        ev.LessonSaved(
            Lesson(
                f"l{number:08x}",
                _text(chance, chance.randint(8, 30)),
                chance.choice(("project", "project", "feedback", "reference", "user")),
                checkout.repository,
                trust=chance.choice(("unverified", "unverified", "verified", "human")),
                cites=chance.choice(cites) if number % 2 else {},
                created_at=now,
                used_at=now - 86_400_000,
            )
        )
        for number in range(lessons)
    ]
    log.append(LESSONS, events)


def _ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def _measure(project: Path, words: int, seed: int) -> None:
    """Prints the cold and the warm time of choosing, then of checking the files and counting."""
    chance, times = random.Random(seed), []
    with closing(Log(project / "zsx.db")) as log, closing(LessonBook(log, project)) as book:

        def choose() -> None:
            given = hand_over(book, "You are an agent.", history, SessionRuntime("s"), 2000)
            book.mark_used(given.lessons)
            assert len(given.lessons) > 10

        for _ in range(2):
            history = History(items=[ev.UserMessage(f"In part7.py, {_text(chance, words)}")])
            times += [_ms(choose), _ms(lambda: (book.mark_stale(), book.counts()))]
    print(*times[::2], *times[1::2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", type=int, default=10_000)
    parser.add_argument("--files", type=int, default=500)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return _measure(Path(options.measure[0]), *map(int, options.measure[1:]))
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        with closing(Log(project / "zsx.db")) as log, closing(LessonBook(log, project)) as book:
            _seed(log, project, options.lessons, options.files)
            print(f"building the index, once: {_ms(book.counts):.0f} ms")
            time.sleep(2)  # a file that was just written is read at every check
            print(f"reading {options.files} cited files, once: {_ms(book.mark_stale):.0f} ms")
            print(f"adding one: {_ms(lambda: book.add(_text(random.Random(0), 20), 'project')):.0f} ms")
        for name, words in PROMPTS.items():
            command = [sys.executable, "-m", "bench.lessons", "--measure", folder, str(words)]
            runs = [subprocess.check_output([*command, str(seed)]).split() for seed in range(RUNS)]
            columns = [sorted(map(float, column)) for column in zip(*runs, strict=True)]
            shown = [f"{median(column):.1f} (worst {column[-1]:.1f})" for column in columns]
            print("{} prompt, ms: choosing cold {}, warm {}; checking cold {}, warm {}".format(name, *shown))
    return None


if __name__ == "__main__":
    main()
