"""`diff`."""

import os
import shutil
import sys

from zsx.cli.opening import opened
from zsx.cli.output import say_json, write
from zsx.config.themes import configured_theme
from zsx.sessions import views
from zsx.sessions.branches.comparing import Comparison, Files, Side, Turn, compare

_PIPED_WIDTH, _NARROWEST = 120, 50


def print_comparison(one: str, other: str, as_json: bool) -> None:
    with opened() as sessions:
        comparison = compare(sessions, sessions.find(one), sessions.find(other))
        if as_json:
            say_json(_as_json(comparison))
            return
        theme = configured_theme(sessions.settings(), sessions.folders)
    from rich.console import Console
    from rich.segment import Segments
    from rich.style import Style

    from zsx.ui.palette import Palette
    from zsx.ui.views.comparison import Columns

    width = max(_NARROWEST, shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns)
    console = Console(width=width) if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else None
    # The terminal's own background may be light or dark, so text keeps the terminal's own colour.
    palette = Palette(theme)
    palette.text = palette.on_highlight = palette.on_surface = Style()
    columns = Columns(comparison, width, palette, is_whole=True)
    for block in (columns.heading(), *map(columns.block, range(columns.blocks))):
        for line in block:
            if console:
                console.print(Segments(line.segments), end="")
            write(sys.stdout, "\n" if console else "".join(s.text for s in line.segments).rstrip() + "\n")


def _as_json(comparison: Comparison) -> views.Json:
    a, b = comparison.sides
    return {
        "compared_by": comparison.by,
        "common_prompts": comparison.common_prompts,
        "a": _side(a),
        "b": _side(b),
        "turns": [{"a": a and _turn(a), "b": b and _turn(b)} for a, b in comparison.pairs],
    }


def _side(side: Side) -> views.Json:
    return {
        "id": side.state.id,
        "title": side.state.title,
        "model": side.state.model,
        "common_to": side.after,
        "prompts": side.prompts,
        "tool_calls": side.tool_calls,
        "files": _files(side.files),
        "usage": views.spent(side.spend),
        "duration_ms": side.took_ms,
    }


def _turn(turn: Turn) -> views.Json:
    steps = [
        {"seq": step.seq, "kind": step.kind, "text": step.text, "tool": step.tool or None}
        | {"is_error": step.is_error}
        for step in turn.steps
    ]
    return {
        "number": turn.number,
        "seq": turn.seq,
        "prompt": turn.prompt,
        "steps": steps,
        "files": _files(turn.files),
        "usage": views.spent(turn.spend),
        "duration_ms": turn.took_ms,
        "outcome": turn.outcome,
    }


def _files(files: Files) -> list[views.Json]:
    return [{"path": path, "added": added, "removed": removed} for path, (added, removed) in files.items()]
