"""Two branches in two columns, for the app and for `zsx diff`. Each block is laid out when it is asked for."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.segment import Segment

from zsx.core.figures import plural, short_cost, short_count, short_duration
from zsx.core.text import clipped, one_line
from zsx.core.usage import Spend
from zsx.sessions.branches.comparing import Comparison, Side, Step, Turn
from zsx.ui import marks
from zsx.ui.layout.blocks import markdown_lines, plain_lines
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, Row, row, span
from zsx.ui.views.rules import labelled_rule

_STEPS, _FILES = 60, 12  # that the app shows, of one turn and of one side
_LAST_REPLY, _OTHER_TEXT = 4000, 600  # characters


class Columns:
    def __init__(self, comparison: Comparison, width: int, palette: Palette, is_whole: bool = False) -> None:
        """Unless `is_whole`, what is very long loses its middle."""
        self.comparison, self.width, self.palette, self._is_whole = comparison, width, palette, is_whole
        self._half = max(8, (width - 1) // 2)
        self.blocks = 1 + len(comparison.pairs)  # the files, then each pair of turns

    def heading(self) -> list[Row]:
        comparison = self.comparison
        if not any(side.after for side in comparison.sides):
            words = "nothing in common"
        elif comparison.common_prompts:
            words = f"{plural(comparison.common_prompts, 'prompt')} in common"
            words += f", up to “{one_line(comparison.last_common, max(8, self.width - len(words) - 20))}”"
        else:
            words = "parted before the first prompt"
        top = labelled_rule(self.width, [span(words, self.palette.muted)], "─", self.palette.border)
        return [top, *self._beside(*map(self._summary, comparison.sides, "AB"))]

    def block(self, index: int) -> list[Row]:
        a, b = self.comparison.sides
        if index:
            turns = self.comparison.pairs[index - 1]
            prompts = self._beside(*map(self._prompt, turns))
            return [self._rule(), *prompts, *self._beside(*map(self._work, turns))]
        if not self.comparison.pairs:
            return [self._rule("┴"), row(self.width, [span("The two are the same.", self.palette.muted)])]
        return [self._rule(), *self._beside(self._files(a), self._files(b))] if a.files or b.files else []

    def _beside(self, left: Sequence[Row], right: Sequence[Row]) -> list[Row]:
        divider, empty = span("│", self.palette.border), self._line([])
        pairs = zip_longest(left, right, fillvalue=empty)
        return [Row([*a.segments, divider, *b.segments]) for a, b in pairs]

    def _rule(self, joint: str = "┼") -> Row:
        half = "─" * (self._half - 1)
        return Row([span(f" {half}{joint}{half}", self.palette.border)])

    def _line(self, left: Sequence[Segment], right: Sequence[Segment] = ()) -> Row:
        return row(self._half, left, right)

    def _summary(self, side: Side, letter: str) -> list[Row]:
        palette, state = self.palette, side.state
        name = [span(f"{letter} ", palette.accent + BOLD), span(marks.title_of(state), palette.text + BOLD)]
        model = state.model if state.is_native else " · ".join(filter(None, (state.agent, state.model)))
        work = (
            plural(side.prompts, "prompt"),
            plural(side.tool_calls, "tool"),
            plural(len(side.files), "file"),
        )
        return [
            self._line(name),
            self._line([span(model, palette.muted)], [span(state.id[:8], palette.muted)]),
            self._line([span(" · ".join(work), palette.text)]),
            self._line([span(_figures(side.spend, side.took_ms), palette.text)]),
        ]

    def _files(self, side: Side) -> list[Row]:
        palette, files = self.palette, sorted(side.files.items())
        shown = files if self._is_whole else files[:_FILES]
        rows = [
            self._line([span(self._tail(path), palette.text)], self._sizes(lines)) for path, lines in shown
        ]
        if more := len(files) - len(shown):
            rows.append(self._line([span(f"… {plural(more, 'more file')}", palette.muted)]))
        return rows or [self._line([span("no file changed", palette.muted)])]

    def _tail(self, path: str) -> str:
        """A path's end says most."""
        room = max(4, self._half - 14)
        return path if len(path) <= room else f"…{path[1 - room :]}"

    def _sizes(self, lines: tuple[int, int]) -> list[Segment]:
        return [span(f"+{lines[0]}", self.palette.success), span(f" −{lines[1]}", self.palette.error)]

    def _prompt(self, turn: Turn | None) -> list[Row]:
        palette = self.palette
        if turn is None:
            return []
        if turn.prompt is None:
            return [
                self._line([span(f"… prompt {turn.number} goes on" if turn.number else "…", palette.muted)])
            ]
        lead = f"{turn.number} › "
        text = self._clipped(turn.prompt.strip(), _OTHER_TEXT)
        lines = plain_lines(text, max(1, self._half - 2 - len(lead)), palette.text + BOLD)
        marked = (
            [span(" " * len(lead) if y else lead, palette.accent + BOLD), *line.segments]
            for y, line in enumerate(lines)
        )
        return [row(self._half, each, on=palette.on_highlight) for each in marked]

    def _work(self, turn: Turn | None) -> list[Row]:
        if turn is None:
            return []
        palette, steps, rows = self.palette, turn.steps, list[Row]()
        hidden = 0 if self._is_whole else max(0, len(steps) - _STEPS)
        shown = [*steps[: _STEPS // 2], *steps[_STEPS // 2 + hidden :]]
        for at, step in enumerate(shown):
            if at and "reply" in (step.kind, shown[at - 1].kind):
                rows.append(self._line([]))
            if hidden and at == _STEPS // 2:
                rows.append(self._line([span(f"… {plural(hidden, 'more step')}", palette.muted)]))
            rows += self._step(step, _LAST_REPLY if step is steps[-1] else _OTHER_TEXT)
        outcome = "" if turn.outcome in (None, "success") else str(turn.outcome).replace("_", " ")
        figures = span(_figures(turn.spend, turn.took_ms), palette.muted)
        return [*rows, self._line([span(outcome, palette.warning)], [figures])]

    def _step(self, step: Step, limit: int) -> list[Row]:
        palette = self.palette
        if step.kind == "reply":
            lines = markdown_lines(self._clipped(step.text, limit), self._half - 2, palette)
            return [self._line(line.segments) for line in lines]
        if step.kind == "note":
            return [
                self._line(
                    [span(f"· {one_line(step.text)}", palette.error if step.is_error else palette.muted)]
                )
            ]
        mark = span("✗ ", palette.error) if step.is_error else span("✓ ", palette.success)
        mark = span("■ ", palette.muted) if step.is_halted else mark
        words = [
            span(one_line(step.tool, 60), palette.text + BOLD),
            span(f" {one_line(step.text)}", palette.muted),
        ]
        return [self._line([mark, *words], self._sizes(step.lines) if step.lines else ())]

    def _clipped(self, text: str, limit: int) -> str:
        return text if self._is_whole else clipped(text, limit)


def _figures(spend: Spend, took_ms: int) -> str:
    minutes, seconds = divmod(took_ms // 1000, 60)
    took = f"{minutes}m {seconds}s" if 0 < minutes < 60 else short_duration(took_ms)
    return f"{short_count(spend.total)} tokens · {short_cost(spend)} · {took}"
