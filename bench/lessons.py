"""Choosing from many lessons.

python -m bench lessons [--lessons 10000 100000] [--files 500] [--builds N]

Times are of the processor, and medians. Cold is the first choice in a new process, as a worker makes it.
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
    parser.add_argument("--lessons", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--files", type=int, default=500)
    parser.add_argument(
        "--builds", type=int, help="of the index: 3, but 1 of over 10,000 lessons, as that is slow"
    )
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return _measure(Path(options.measure[0]), *map(int, options.measure[1:]))
    for lessons in options.lessons:
        print(f"{lessons:,} lessons")
        _compare(lessons, options.files, options.builds or (3 if lessons <= 10_000 else 1))
    return None


def _first_use(log: Log, project: Path, seed: int) -> tuple[float, float, float]:
    """With no index: building it, reading the cited files, and adding a lesson."""
    for file in project.glob("lessons-index*"):
        file.unlink()
    with closing(LessonBook(log, project)) as book:
        text = _text(random.Random(-seed - 2), 20)
        return _ms(book.counts), _ms(book.mark_stale), _ms(lambda: book.add(text, "project"))


def _compare(lessons: int, files: int, builds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        with closing(Log(project / "zsx.db")) as log:
            _seed(log, project, lessons, files)
            time.sleep(2)  # a file that was just written is read at every check
            firsts = [_first_use(log, project, seed) for seed in range(builds)]
        building, reading, adding = map(median, zip(*firsts, strict=True))
        print(
            f"median of {builds}, ms: building the index {building:.0f},"
            f" first reading {files} cited files {reading:.0f}, adding one {adding:.0f}"
        )
        for name, words in PROMPTS.items():
            command = [sys.executable, "-m", "bench.lessons", "--measure", folder, str(words)]
            runs = [subprocess.check_output([*command, str(seed)]).split() for seed in range(RUNS)]
            columns = [sorted(map(float, column)) for column in zip(*runs, strict=True)]
            shown = [f"{median(column):.1f} (worst {column[-1]:.1f})" for column in columns]
            print("{} prompt, ms: choosing cold {}, warm {}; checking cold {}, warm {}".format(name, *shown))


if __name__ == "__main__":
    main()
