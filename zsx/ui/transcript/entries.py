"""How each kind of message looks."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from msgspec import Struct
from rich.segment import Segment
from rich.style import Style

from zsx.core import events as ev
from zsx.core.figures import plural, short_duration
from zsx.core.text import one_line, terminal_safe
from zsx.ui.layout.blocks import markdown_lines, plain_lines
from zsx.ui.layout.diffs import lay_out_diff, parse_diff, without_title
from zsx.ui.layout.lines import BLANK, Line, cells, indented, line_of, shaded, shortened, wrap
from zsx.ui.palette import Palette
from zsx.ui.transcript.messages import MARKDOWN_NOTES, STOP_MARKS, Fold, attached, image_size

_BOLD = Style(bold=True)
_ITALIC = Style(italic=True)
_INDENT = [Segment("  ")]
_OUTPUT_CAP = 10
_DIFF_CAP = 16
_PROSE_CAP = 30
_SLACK = 2  # hiding so few lines would save nothing
_HEAD_OF_FAILURE = 3
_ERROR_TAIL = 4  # lines
_RULE = re.compile(r"^([-=_])\1{3,}+(?:( .{1,200}? )\1{4,}+)?$", re.MULTILINE)
_NOTE_MARKS = {
    "error": ("✗", "error"),
    "warning": ("!", "warning"),
    "stopped": ("■", "warning"),
    "job": ("●", "info"),
    "shell": ("›", "accent"),
    "subagent": ("◇", "info"),
    "review": ("◆", "accent"),
    "hive": ("◇", "info"),
    "hive_mind_converged": ("✓", "success"),
    "lesson": ("+", "success"),
    "lessons_given": ("≡", "muted"),
    "correction": ("+", "muted"),
    "chat": ("↗", "muted"),
    "chat_reply": ("↗", "info"),
    "rewind": ("↶", "accent"),
    "context": ("≡", "muted"),
}


class Entry(Struct):
    lines: list[Line]
    handle: int = 0  # how many of the first lines fold and unfold it
    more: int | None = None  # the line that stands for the hidden ones


class Look:
    """Lays out entries for one width and palette."""

    def __init__(self, width: int, palette: Palette, shorten: Callable[[str], str] = str) -> None:
        """`shorten` is given what each tool call is about."""
        self.width, self.palette, self.shorten = width, palette, shorten

    def entry(self, event: ev.TurnEvent, fold: Fold) -> Entry:
        palette = self.palette
        match event:
            case ev.UserMessage():
                return self._user(event, fold)
            case ev.AssistantMessage():
                body = markdown_lines(event.text, self.width, palette) if event.text.strip() else []
                return self.reply(event.reasoning, body, fold, event.stop_reason)
            case ev.ToolResult():
                return self._tool(event, fold)
            case ev.SystemNote():
                return self._note(event, fold)
            case ev.Decision():
                title = [
                    Segment("Decided: ", palette.accent),
                    Segment(one_line(event.summary, 4000), palette.text),
                ]
                return self._titled(Segment("◆ ", palette.accent), title, event.rationale, fold, False)
            case ev.Compacted():
                title = [Segment(event.words, palette.muted)]
                return self._titled(Segment("≡ ", palette.muted), title, event.summary, fold, True)
        return Entry([BLANK])

    def reply(self, reasoning: str, body: list[Line], fold: Fold, stop_reason: str = "end") -> Entry:
        palette = self.palette
        lines: list[Line] = []
        if has_reasoning := bool(reasoning) and not reasoning.isspace():
            is_open = fold is not Fold.CLOSED
            gist = "" if is_open else one_line(reasoning, self.width).replace("**", "")
            lines.append(
                self.bar(self._arrow(is_open), Segment("thought", palette.muted), gist, [], self.musing)
            )
            if is_open:
                lines += self.barred(self.output(reasoning, self.musing))
            lines += [BLANK] * bool(body)
        lines += body
        if stop_reason in STOP_MARKS:  # quiet, as a note that follows gives the cause
            lines += plain_lines(f"… {STOP_MARKS[stop_reason]}", self.width, palette.muted)
        return Entry(lines or [BLANK], int(has_reasoning))

    @property
    def musing(self) -> Style:
        return self.palette.muted + _ITALIC

    def bar(
        self, mark: Segment, name: Segment, subject: str, state: list[Segment], style: Style | None = None
    ) -> Line:
        """One line: a mark, a name, as much of the subject as fits, and the state at the right."""
        room = self.width - cells([mark, *state]) - 2 * bool(state)
        words = [Segment(shortened(name.text, room), name.style)]
        if subject and (rest := room - cells(words) - 1) > 1:
            words.append(Segment(" " + shortened(subject, rest), style or self.palette.muted))
        line = indented(line_of(words), [mark])
        gap = Segment(" " * (self.width - cells([*line.segments, *state])))
        return Line([*line.segments, gap, *state], line.text, line.column) if state else line

    def tool_name(self, name: str) -> Segment:
        return Segment(one_line(name, 60), self.palette.text + _BOLD)

    def output(self, text: str, style: Style) -> list[Line]:
        """Lines that fit behind the bar that `barred` draws."""
        text = terminal_safe(text).rstrip().lstrip("\n")
        return plain_lines(text, self.width - 4, style) if text else []

    def barred(self, lines: Iterable[Line]) -> list[Line]:
        gutter = [Segment("  │ ", self.palette.border)]
        return [indented(line, gutter) for line in lines]

    def rule(self, label: str, style: Style | None = None) -> Line:
        text = f"─ {label} ".ljust(self.width, "─")
        return Line([Segment(text[: self.width], style or self.palette.accent)])

    def _arrow(self, is_open: bool) -> Segment:
        return Segment("▾ " if is_open else "▸ ", self.palette.muted)

    def _user(self, message: ev.UserMessage, fold: Fold) -> Entry:
        palette, width = self.palette, self.width
        is_shaded = palette.on_highlight.bgcolor is not None
        style = palette.text if is_shaded else palette.text + _BOLD
        lines = plain_lines(message.text.strip("\n"), width - 3, style)
        for label in attached(message):
            lines += plain_lines(f"+ {one_line(label)}", width - 3, palette.muted)
        marked = _marked(Segment("› ", palette.accent + _BOLD), lines)
        entry = Entry([], handle=int(len(marked) > _PROSE_CAP + _SLACK))
        body = (shaded(line, width, palette.on_highlight) for line in marked) if is_shaded else marked
        # A long paste never closes further than this: the question often stands at its end.
        self._add(entry, body, Fold.FULL if fold is Fold.FULL else Fold.CAPPED, _PROSE_CAP, _PROSE_CAP // 3)
        return entry

    def _tool(self, result: ev.ToolResult, fold: Fold) -> Entry:
        palette = self.palette
        rows = parse_diff(result.diff or "")
        took = f" {short_duration(result.duration_ms)}" if result.duration_ms >= 1000 else ""
        if result.halt:
            state = [Segment(f"{result.halt} {result.glyph}", palette.muted)]
        elif result.is_error:
            why = f"exit {result.exit_code}" if result.exit_code else "failed"
            state = [Segment(f"{took} ".lstrip(), palette.muted), Segment(f"{why} ✗", palette.error)]
        elif rows:
            added, removed = (sum(row.kind == sign for row in rows) for sign in "+-")
            state = [Segment(f"+{added}", palette.success), Segment(f" −{removed}", palette.error)]
        else:
            took += "".join(f" {image_size(image)}" for image in result.images[:1])
            state = [Segment(f"{took} ".lstrip(), palette.muted), Segment("✓", palette.success)]
        mark = Segment("→ ", palette.info) if result.subagent else self._arrow(fold is not Fold.CLOSED)
        subject = one_line(self.shorten(result.subject))
        header = self.bar(mark, self.tool_name(result.name), subject, state)
        entry = Entry([header], handle=1)
        if fold is Fold.CLOSED:
            return entry
        if "\n" in result.subject.strip() or not (header.text or "").endswith(subject):
            self._add(entry, self.barred(self.output(result.subject, palette.text)), fold, _HEAD_OF_FAILURE)
        if rows:
            rows = without_title(rows)
            diff = lay_out_diff(rows, self.width - 2, palette, result.path)
            self._add(entry, (indented(line, _INDENT) for line in diff), fold, _DIFF_CAP, total=len(rows))
        if not rows or result.is_error:
            printed = result.output if result.exit_code is None else _rules_cut(result.output, self.width - 4)
            output = self.output(printed, palette.text if result.has_failed else palette.muted)
            # A failure's cause is usually at its end.
            tail = _OUTPUT_CAP - _HEAD_OF_FAILURE if result.is_error else 0
            empty = [Line([Segment("no output", self.musing)])]
            self._add(entry, self.barred(output or empty), fold, _OUTPUT_CAP, tail)
        return entry

    def _note(self, note: ev.SystemNote, fold: Fold) -> Entry:
        palette = self.palette
        glyph, color = _NOTE_MARKS.get(note.kind, ("·", "muted"))
        tint: Style = getattr(palette, color)
        style = tint if color in ("error", "warning", "muted") else palette.text
        mark, message = Segment(f"{glyph} ", tint), terminal_safe(note.message).strip()
        cause, _, rest = message.partition("\n")
        if note.kind != "error" or note.detail or rest.count("\n") < _ERROR_TAIL:
            title = [Segment(message, style)]
            return self._titled(mark, title, note.detail, fold, note.kind in MARKDOWN_NOTES)
        # A program's stderr would push the cause off the screen.
        entry = self._titled(mark, [Segment(cause, style)], "", fold, False)
        self._add(entry, self.barred(self.output(rest, palette.muted)), fold, _ERROR_TAIL + 2, _ERROR_TAIL)
        return entry

    def _titled(
        self, mark: Segment, title: list[Segment], detail: str, fold: Fold, is_markdown: bool
    ) -> Entry:
        *label, (words, style, _) = title
        rows = [[Segment(row, style)] for row in words.expandtabs().split("\n")]
        rows[0][:0] = label
        if has_detail := bool(detail.strip()):
            rows[-1].append(Segment(" ▸" if fold is Fold.CLOSED else " ▾", self.palette.muted))
        lines = _marked(mark, [line for row in rows for line in wrap(row, self.width - 2)])
        entry = Entry(lines, handle=len(lines) * has_detail)
        if has_detail and fold is not Fold.CLOSED:
            if is_markdown:
                body = markdown_lines(detail, self.width - 4, self.palette)
            else:
                body = self.output(detail, self.palette.text)
            tail = 0 if is_markdown else _PROSE_CAP - _HEAD_OF_FAILURE  # output gives its verdict last
            self._add(entry, self.barred(body), fold, _PROSE_CAP, tail)
        return entry

    def _add(
        self, entry: Entry, body: Iterable[Line], fold: Fold, cap: int, tail: int = 0, total: int = 0
    ) -> None:
        """Add a body, capped. With `total`, its count of source lines, what is hidden is never laid out."""
        lines = list(islice(body, cap + _SLACK + 1) if total and fold is Fold.CAPPED else body)
        if fold is Fold.FULL or len(lines) <= cap + _SLACK:
            entry.lines += lines
            return
        entry.lines += lines[: cap - tail]
        hidden = total - sum(line.joint == "\n" for line in lines[:cap]) if total else len(lines) - cap
        entry.more = len(entry.lines)
        label = shortened(f"  … {plural(max(1, hidden), 'more line')}", self.width)
        entry.lines += [Line([Segment(label, self.palette.muted)]), *lines[len(lines) - tail :]]


def _rules_cut(output: str, width: int) -> str:
    """Test runners draw rules for 80 columns, with a title or without, and those should not wrap."""

    def cut(rule: re.Match[str]) -> str:
        title = rule[2] or ""
        if len(rule[0]) <= width or len(title) + 2 > width:
            return rule[0]
        return title.center(width, rule[1])

    return _RULE.sub(cut, output)


def _marked(mark: Segment, lines: Sequence[Line]) -> list[Line]:
    return [indented(line, _INDENT if at else [mark]) for at, line in enumerate(lines)]
