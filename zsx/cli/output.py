"""Printing, and the little that commands share about their surroundings."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TextIO

from zsx.core.errors import UsageError, ZsxError
from zsx.core.keys import without_keys
from zsx.core.text import safe_json, terminal_safe, valid_data
from zsx.sessions.inputs import working_folder as working_folder


def say(text: str, end: str = "\n") -> None:
    write(sys.stdout, terminal_safe(text) + end)


def note(text: str, end: str = "\n") -> None:
    """For people: it goes to stderr, so that stdout holds only the result."""
    write(sys.stderr, without_keys(terminal_safe(text)) + end)


def warn(problem: str) -> None:
    note(f"Warning: {problem}")


def confirm(question: str, without_terminal: str) -> None:
    """Returns only on a yes."""
    if not sys.stdin.isatty():
        raise UsageError(without_terminal)
    note(f"{question} [y/N] ", end="")
    if sys.stdin.buffer.readline().strip().lower() not in (b"y", b"yes"):
        raise SystemExit(130)


def progress(doing: str) -> Callable[[int, int], None]:
    """A count on a terminal's stderr, which is wiped once it is complete."""

    def show(done: int, total: int) -> None:
        if sys.stderr.isatty():
            write(sys.stderr, "\r\x1b[K" + (f"{doing}: {done:,} of {total:,}" if done < total else ""))

    return show


def say_json(value: Any, *, indent: int | None = 2) -> None:
    text = json.dumps(valid_data(value), indent=indent, ensure_ascii=False)
    write(sys.stdout, safe_json(text) + "\n", "utf-8")


def say_table(rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say(
            "  ".join(
                cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
            ).rstrip()
        )


def write(stream: TextIO, text: str, encoding: str | None = None) -> None:
    try:
        stream.buffer.write(text.encode(encoding or stream.encoding, "replace"))
        stream.buffer.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if isinstance(error, BrokenPipeError):
            raise SystemExit(1) from None  # the reader has had enough
        raise ZsxError(f"Cannot write the output: {error.strerror}. Check where it is sent.") from error
