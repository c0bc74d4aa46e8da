"""How the rows of the statistics' tables look, and what is said of the chosen one."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style

from zsx.core.deeds import Command, Failure, ModifiedFile, ToolUse
from zsx.core.figures import plural, short_cost, short_count
from zsx.core.ledgers import Turn
from zsx.sessions.statistics.gathering import Statistics
from zsx.sessions.statistics.tables import INCOMPLETE, Column, Share, Table, models_of, took
from zsx.ui import marks
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, Row, cell, line_rows, row, span

_GAP = Segment(" ")
_WIDE_GAP = Segment("  ")
_ROOMY_FROM = 96
_LEAST_WORDS = 12
_LONGEST_TEXT = 2100
_OUTSIDE = "Reviews, compaction between turns and an agent's own side requests are outside any turn."


def heading(table: Table, width: int, palette: Palette) -> Row:
    titles = [span(column.title, palette.muted) for column in table.columns]
    return row(width, [_WIDE_GAP, *_aligned(table.columns, titles, width)])


def line(table: Table, item: object, width: int, palette: Palette, is_chosen: bool) -> Row:
    texts = list(table.cells(item))
    inks = [palette.muted if text == "–" else palette.text for text in texts]
    match item:
        case Turn():
            mark = marks.turn_mark(item, palette)
            texts[2], inks[2], inks[0] = f"{mark.text} {texts[2]}", mark.style or palette.text, palette.muted
            inks[1] = palette.muted if item.is_rewound or item.prompt is None else palette.text
        case Command():
            glyph, inks[1] = _command_mark(item, palette)
            texts[1] = f"{glyph} {texts[1]}"
        case ModifiedFile() if item.edits:
            inks[2:] = palette.success, palette.error
        case ToolUse() if item.errors:
            inks[2] = palette.error
        case Failure():
            inks[0], inks[2] = (
                palette.warning if item.kind in ("retry", "limit") else palette.error,
                palette.muted,
            )
        case Share(is_model=True):
            inks[0] = palette.info
        case Share("total"):
            inks = [palette.text + BOLD] * len(texts)
    cells = _aligned(table.columns, list(map(span, texts, inks)), width)
    pointer = marks.pointer(is_chosen, palette)
    return row(width, [pointer, *cells], on=palette.on_highlight if is_chosen else None)


def detail(item: object, statistics: Statistics, size: tuple[int, int], palette: Palette) -> list[Row]:
    width, height = size

    def words(text: str, style: Style) -> list[Row]:
        return line_rows(plain_lines(text[:_LONGEST_TEXT].strip(), max(1, width - 2), style)) if text else []

    match item:
        case Turn():
            why, spent = (
                words(item.detail, marks.turn_mark(item, palette).style or palette.text),
                _spent(item, width, palette),
            )
            why = why[: max(1, height - len(spent))]
            room = max(0, height - len(why) - len(spent))
            return [*words(item.prompt or "", palette.text)[:room], *why, *spent][:height]
        case Command():
            return words(item.command, palette.text)[:height]
        case Failure():  # the cause is usually at the end
            return (words(item.detail, palette.text)[-height:] or words(item.message, palette.text))[:height]
        case ModifiedFile():
            return words(item.path if item.edits else f"{item.path}\nA subagent edited it.", palette.text)[
                :height
            ]
        case ToolUse() if streak := statistics.streak:
            told = f"Most repeated: {streak.tool} {streak.subject} gave the same result {streak.times} times."
            return words(told, palette.muted)[:height]
        case Share():
            notes = [INCOMPLETE] * statistics.session.incomplete + [_OUTSIDE] * bool(
                statistics.unattributed.total.calls
            )
            return words("\n".join(notes), palette.muted)[:height]
    return []


def _spent(turn: Turn, width: int, palette: Palette) -> list[Row]:
    rows = []
    for model, spend, _ in models_of(turn.account):
        facts = [
            plural(spend.calls, "request"),
            f"{short_count(spend.prompt)} in",
            f"{short_count(spend.output)} out",
        ]
        facts += [took(spend.api_ms)] * bool(spend.api_ms)
        figures = [span(" · ".join(facts), palette.muted), span(f"{short_cost(spend):>8}", palette.text)]
        rows.append(row(width, [span(model, palette.info)], figures))
    parts = {"subagents": turn.account.subagent, "compaction": turn.account.compaction}
    if told := [f"{name} {short_cost(spend)}" for name, spend in parts.items() if spend.calls]:
        rows.append(row(width, [], [span(f"of which {' and '.join(told)}", palette.muted)]))
    return rows


def _command_mark(command: Command, palette: Palette) -> tuple[str, Style]:
    return {
        "running": ("●", palette.accent),
        "done": ("✓", palette.success),
        "failed": ("✗", palette.error),
        "stopped": ("■", palette.muted),
    }[command.status]


def _aligned(columns: Sequence[Column], cells: Sequence[Segment], width: int) -> list[Segment]:
    """On a narrow screen the last columns give way to the words."""
    gap, pairs = _WIDE_GAP if width >= _ROOMY_FROM else _GAP, list(zip(columns, cells, strict=True))

    def left_over() -> int:
        return width - 4 - sum(column.width for column, _ in pairs) - len(gap.text) * (len(pairs) - 1)

    while left_over() < _LEAST_WORDS and pairs[-1][0].width:
        pairs.pop()
    rest = max(0, left_over())
    aligned = [(gap, cell(text, column.width or rest, to_right=column.is_number)) for column, text in pairs]
    return [segment for pair in aligned for segment in pair][1:]
