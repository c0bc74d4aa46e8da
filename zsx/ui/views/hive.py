"""How a hive's members and votes look, in the side panel, the transcript and the full view."""

from rich.segment import Segment
from rich.style import Style

from zsx.core.hive import Hive, Vote, tally
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.ui import marks
from zsx.ui.palette import Palette
from zsx.ui.rows import BOLD, OnClick, Row, cell, row, span

_VOTE_CELLS = 4


def ink_of(label: str, palette: Palette) -> Style:
    """Each answer keeps its colour, so that agreement shows at a glance."""
    inks = (palette.success, palette.warning, palette.info, palette.accent, palette.text)
    return inks[(ord(label[-1]) - ord("1")) % len(inks)] + BOLD


def vote_mark(vote: Vote, state: SessionRuntime, palette: Palette) -> Segment:
    if vote.label:
        return span(vote.label, ink_of(vote.label, palette))
    if vote.status == "pending" and (subagent := state.subagents.get(vote.subagent)):
        return marks.subagent_mark(subagent, state, palette)
    return span("✗", palette.error) if vote.status == "failed" else span("■", palette.muted)


def vote_words(hive: Hive, vote: Vote, state: SessionRuntime, palette: Palette) -> Segment:
    """Its answer, or why there is none."""
    if vote.label:
        return span(one_line(hive.answers[vote.label]), palette.text)
    if vote.status == "pending" and (subagent := state.subagents.get(vote.subagent)):
        return span("queued" if subagent.status == "queued" else "thinking", palette.muted)
    return span(vote.status, palette.muted)


def standing(hive: Hive, palette: Palette) -> Segment:
    if hive.status == "running":
        return span(f"● round {len(hive.rounds) or 1} of {hive.max_rounds}", palette.accent)
    if hive.status == "converged":
        return span(f"✓ {tally(hive.votes)[0][1]} of {len(hive.models)} agree", palette.success)
    if hive.status == "unresolved":
        return span("≠ no majority", palette.warning)
    return span("■ interrupted", palette.muted)


def member_name(hive: Hive, index: int, palette: Palette, room: int) -> list[Segment]:
    """Equally wide for all members."""
    names = [one_line(model.rpartition("/")[2]) for model in hive.models]
    number = f"{index + 1:>{len(str(len(names)))}} "
    width = min(room - len(number), max(map(len, names)))
    return [span(number, palette.muted), cell(span(names[index], palette.text), width)]


def panel_rows(hive: Hive, state: SessionRuntime, palette: Palette, width: int, click: OnClick) -> list[Row]:
    """Members by their last three rounds."""
    rounds, rows = hive.rounds[-3:], []
    for index in range(len(hive.models)):
        votes = [cell(vote_mark(each[index], state, palette), _VOTE_CELLS, to_right=True) for each in rounds]
        name = member_name(hive, index, palette, width - 3 - _VOTE_CELLS * len(rounds))
        rows.append(row(width, name, votes, click=click))
    return rows
