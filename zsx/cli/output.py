"""Printing, and asking for a yes."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TextIO

from zsx.core.errors import UsageError, ZsxError
from zsx.core.keys import without_keys
from zsx.core.text import safe_json, terminal_safe, valid_data

_LEAST_CUT_COLUMN = 8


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


def cells(text: str) -> int:
    """How wide it is on a terminal."""
    if text.isascii():  # most tables need not import rich
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def cut_to(text: str, width: int) -> str:
    if cells(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"


def padded(text: str, width: int) -> str:
    return text + " " * (width - cells(text))


def say_table(rows: Sequence[Sequence[str]], *, may_cut: Sequence[int] = ()) -> None:
    """On a terminal, the widest of the columns in `may_cut` give way until no row wraps."""
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
    if may_cut and sys.stdout.isatty():
        from shutil import get_terminal_size

        for _ in range(sum(widths) + 2 * (len(widths) - 1) - get_terminal_size().columns):
            widest = max(may_cut, key=widths.__getitem__)
            widths[widest] -= widths[widest] > _LEAST_CUT_COLUMN
    for row in rows:
        say("  ".join(map(padded, map(cut_to, row, widths), widths)).rstrip())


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
