"""The round that a hive is in, at the end of the transcript."""

from rich.segment import Segment

from zsx.core.hive import Hive
from zsx.core.runtime import SessionRuntime
from zsx.ui.layout.lines import Line
from zsx.ui.rows import cell, fitted, span
from zsx.ui.transcript.entries import Look
from zsx.ui.views.hive import member_name, standing, vote_mark, vote_words


def hive_lines(hive: Hive, state: SessionRuntime, look: Look) -> list[Line]:
    palette = look.palette
    way_in = [span("/hive", palette.accent), span(" shows the votes", palette.muted)]
    lines = [look.bar(standing(hive, palette), Segment(""), "", way_in)]
    for index, vote in enumerate(hive.votes):
        name, mark = member_name(hive, index, palette, look.width // 3), vote_mark(vote, state, palette)
        words = vote_words(hive, vote, state, palette)
        segments = [Segment("  "), *name, Segment("  "), cell(mark, 4), words]
        lines.append(Line(fitted(segments, look.width)))
    return lines
