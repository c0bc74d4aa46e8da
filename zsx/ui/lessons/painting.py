"""Lessons as rows."""

from collections.abc import Mapping

from rich.segment import Segment

from zsx.core.figures import plural, short_duration
from zsx.core.text import one_line, revealed
from zsx.core.values import Lesson, LessonCounts
from zsx.sessions.lessons.listing import SOURCE_WORDS, standing
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, OnClick, Row, cell, line_rows, row, span

DETAIL_HEIGHT = 6
_COUNTERS = (
    ("kind", ("user", "feedback", "project", "reference")),
    ("status", ("active", "stale", "contradicted")),
    ("trust", ("human", "verified", "unverified")),
)


def counters(desk: Desk, counts: LessonCounts, width: int) -> list[Row]:
    """All eleven."""
    palette, rows = desk.palette, list[Row]()
    for label, words in _COUNTERS:
        segments = [span(f"{label:<7}", palette.muted)]
        for word in words:
            count = getattr(counts, word)
            segments += [span(f"{count:>4} ", palette.text + BOLD if count else palette.muted)]
            segments += [span(word if word == words[-1] else f"{word:<9}", palette.muted)]
        total = [span(str(counts.total), palette.accent + BOLD), span(" total", palette.muted)]
        rows.append(row(width, segments, [] if rows else total))
    return rows


def mark(lesson: Lesson, palette: Palette) -> Segment:
    glyph, style = {
        "human": ("◆", palette.accent),
        "verified": ("✓", palette.success),
        "unverified": ("○", palette.warning),
        "contradicted": ("✗", palette.muted),
    }.get(standing(lesson), ("–", palette.muted))
    return span(f"{glyph} ", style)


def lesson_row(
    palette: Palette, lesson: Lesson, width: int, is_chosen: bool, is_given: bool, click: OnClick
) -> Row:
    ink = palette.text if lesson.status == "active" else palette.muted
    left = [marks.pointer(is_chosen, palette), mark(lesson, palette), span(lesson.text, ink)]
    right = [
        span(" given " if is_given else " ", palette.info),
        cell(span(lesson.kind, palette.muted), 10),
        cell(span(standing(lesson), palette.muted), 12),
    ]
    return row(width, left, right, on=palette.on_highlight if is_chosen else None, click=click)


def detail(desk: Desk, lesson: Lesson, every: Mapping[str, Lesson], width: int, height: int) -> list[Row]:
    """Its text comes first: it is what the user is asked to vouch for."""
    palette = desk.palette
    text = line_rows(plain_lines(revealed(lesson.text), max(1, width - 2), palette.text))
    facts = []
    if replacement := every.get(lesson.replaced_by or ""):
        facts.append((f"Replaced by {replacement.id}: {replacement.text}", palette.warning))
    elif lesson.reason:
        facts.append((lesson.reason, palette.warning))
    facts.append((_origin(desk, lesson), palette.muted))
    if lesson.cites:
        facts.append((f"Cites {', '.join(lesson.cites)}", palette.muted))
    facts.append((_upkeep(desk, lesson), palette.muted))
    return [*text, *(row(width, [span(one_line(words), style)]) for words, style in facts)][:height]


def _origin(desk: Desk, lesson: Lesson) -> str:
    words = f"From {SOURCE_WORDS[lesson.source]}"
    words += f", {short_duration(desk.now - lesson.created_at)} ago" if lesson.created_at else ""
    if session := desk.board.sessions.get(lesson.session or ""):
        return f"{words}, in “{marks.title_of(session)}”"
    return f"{words}, in a session that is gone" if lesson.session else words


def _upkeep(desk: Desk, lesson: Lesson) -> str:
    facts = [lesson.id, "applies in every repository" if lesson.follows_user else ""]
    facts += [f"verified by {'you' if lesson.verified_by == 'user' else 'a review'}"] * bool(
        lesson.verified_by
    )
    facts += [f"learnt {plural(lesson.repeats + 1, 'time')}"] * bool(lesson.repeats)
    facts += [f"used {short_duration(desk.now - lesson.used_at)} ago"] * (lesson.used_at > lesson.created_at)
    return " · ".join(filter(None, facts))
