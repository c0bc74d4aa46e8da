"""What a rewind would do, as rows. A diff is laid out only as far as it has been scrolled."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rich.segment import Segment
from rich.style import Style

from zsx.core.figures import plural
from zsx.core.text import one_line
from zsx.sessions.rewinding import Prompt, Rewind
from zsx.ui.changes.file_list import sizes, tail
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.layout.diffs import lay_out_diff, parse_diff, without_title
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, Row, line_rows, row, span, width_of

_MOST_LISTED = 5
_LONGEST_LINE = 1000


class Preview:
    """Make it off the app's thread: it compares the files."""

    def __init__(self, plan: Rewind) -> None:
        self.plan = plan
        self._files = [(file, file.change()) for file in plan.files.restores]
        self._files.sort(key=lambda each: not each[0].conflict)
        self._made_for: tuple[int, Palette] | None = None
        self._rows: list[Row] = []

    def first_rows(self, count: int, width: int, palette: Palette) -> list[Row]:
        if self._made_for != (width, palette):
            self._made_for, self._width, self._palette = (width, palette), width, palette
            self._rows, self._rest = [], self._all()
        self._rows += islice(self._rest, max(0, count - len(self._rows)))
        return self._rows[:count]

    def _all(self) -> Iterator[Row]:
        yield from self._conversation()
        yield Row()
        if self.plan.what == "conversation":
            yield from self._files_that_stay()
            return
        yield from self._file_list()
        yield Row()
        yield from self._not_covered()
        yield from self._diffs()

    def _conversation(self) -> Iterator[Row]:
        plan, palette = self.plan, self._palette
        moves = []
        if count := len(plan.returning):
            moves.append(f"{plural(count, 'prompt')} {'comes' if count == 1 else 'come'} back")
        if count := len(plan.leaving):
            moves.append(
                f"{plural(count, 'prompt')} {'leaves, with its' if count == 1 else 'leave, with their'} replies"
            )
        yield self._heading("CONVERSATION", " · ".join(moves) or "stays as it is")
        yield from self._prompts(plan.returning, "+", palette.success)
        yield from self._prompts(plan.leaving, "−", palette.error)

    def _prompts(self, prompts: Sequence[Prompt], sign: str, ink: Style) -> Iterator[Row]:
        palette = self._palette
        yield from self._few(
            [
                [
                    span(f"{sign} ", ink),
                    span(f"{each.number} ", palette.muted),
                    span(one_line(each.text, 200), palette.text),
                ]
                for each in prompts[: _MOST_LISTED + 1]
            ],
            len(prompts),
        )

    def _files_that_stay(self) -> Iterator[Row]:
        palette, edited = self._palette, self.plan.edited
        yield self._heading("FILES", "stay as they are" + ", with these edits" * bool(edited))
        yield from self._few(
            [[span("· ", palette.muted), span(name, palette.text)] for name in edited], len(edited)
        )

    def _file_list(self) -> Iterator[Row]:
        palette, conflicts = self._palette, len(self.plan.files.conflicts)
        free = len(self._files) - conflicts
        words = f"{free or 'none'} {'go' if free > 1 else 'goes'} back"
        trouble = [span(" · ", palette.muted), span(plural(conflicts, "conflict"), palette.error + BOLD)]
        yield self._heading("FILES", words, *trouble * bool(conflicts))
        inks = {"deleted": palette.error, "added": palette.success, "modified": palette.warning}
        for file, change in self._files:
            letter = "!" if file.conflict else change.status[0].upper()
            ink = palette.error + BOLD if file.conflict else inks[change.status]
            right = sizes([change], palette)
            name = tail(file.name, self._width - 5 - width_of(right))
            yield row(self._width, [span(f"{letter} ", ink), span(name, palette.text)], right)
            if file.conflict:
                yield from self._wrapped(file.conflict, palette.error)

    def _not_covered(self) -> Iterator[Row]:
        plan, palette = self.plan, self._palette
        yield self._heading("NOT COVERED", "")
        for file in plan.files.uncovered:
            yield row(self._width, [span("· ", palette.warning), span(file.name, palette.text)])
            yield from self._wrapped(file.reason, palette.muted)
        words = "What shell commands and MCP tools changed stays." + " These ran:" * bool(plan.commands)
        yield from line_rows(plain_lines(words, max(1, self._width - 2), palette.muted))
        commands = [
            [span("$ ", palette.warning), span(one_line(each, 200), palette.text)] for each in plan.commands
        ]
        yield from self._few(commands, len(commands))

    def _diffs(self) -> Iterator[Row]:
        palette, width = self._palette, self._width
        for file, change in self._files:
            if lines := without_title(parse_diff(change.diff)):
                yield Row()
                name = span(tail(file.name, width - 2), palette.text + BOLD)
                yield row(width, [name], sizes([change], palette), on=palette.on_surface)
                cut = [
                    line._replace(text=line.text[:_LONGEST_LINE] + "…" * (len(line.text) > _LONGEST_LINE))
                    for line in lines
                ]
                for line in lay_out_diff(cut, max(4, width - 2), palette, file.name):
                    yield from line_rows([line])

    def _heading(self, name: str, words: str, *more: Segment) -> Row:
        palette = self._palette
        return row(self._width, [span(f"{name}  ", palette.muted + BOLD), span(words, palette.text), *more])

    def _wrapped(self, text: str, ink: Style) -> Iterator[Row]:
        for line in plain_lines(text, max(1, self._width - 4), ink):
            yield row(self._width, [Segment("  "), *line.segments])

    def _few(self, lines: Sequence[list[Segment]], count: int) -> Iterator[Row]:
        shown = count if count <= _MOST_LISTED + 1 else _MOST_LISTED
        yield from (row(self._width, line) for line in lines[:shown])
        if shown < count:
            yield row(self._width, [span(f"  and {count - shown:,} more", self._palette.muted)])
