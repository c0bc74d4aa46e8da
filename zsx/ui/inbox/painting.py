"""Requests and calls for attention as rows. All that a user is asked to approve has its hidden characters spelt out."""

from zsx.core.figures import short_duration
from zsx.core.rules import RULE_TOOLS
from zsx.core.text import one_line, revealed
from zsx.core.values import Request
from zsx.sessions.notices.due import KIND_WORDS
from zsx.sessions.overview import Calling, Waiting
from zsx.tools.diffs import DIFF_CUT
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.layout.blocks import code_lines, diff_lines
from zsx.ui.rows import BOLD, OnClick, Row, fitted, paragraph, row, span, width_of

PINNED_LINES = 4


def reason(desk: Desk, calling: Calling, width: int) -> list[Row]:
    palette, (session, raised) = desk.palette, calling
    where = desk.answered_where(session) or "in the session"
    return [
        *paragraph(f"The agent {KIND_WORDS[raised.kind]}:", width, palette.muted),
        *paragraph(revealed(raised.reason), width, palette.text + BOLD),
        Row(),
        *paragraph(f"Your next message {where} clears this.", width, palette.muted),
    ]


def listing(
    desk: Desk, waiting: Waiting | Calling, width: int, column: int, is_chosen: bool, click: OnClick
) -> Row:
    palette, session, asker = desk.palette, waiting.session, ""
    if isinstance(waiting, Calling):
        mark, words = span("⚑", palette.warning), one_line(waiting.raised.reason, 200)
    else:
        request = waiting.item.request
        mark, words = marks.request_mark(request, palette), marks.request_words(request, session)
        if subagent := session.subagents.get(request.subagent or ""):
            asker = marks.telling_name(subagent, session)
    name = f" {marks.project_label(session)}/{marks.title_of(session)}"
    who = [span(name, palette.text + BOLD if is_chosen else palette.text)]
    if asker:
        who = [*fitted(who, column // 2), span(f" → {asker}", palette.info)]
    who = fitted(who, column)
    left = [
        marks.pointer(is_chosen, palette),
        mark,
        *who,
        span(f"{' ' * (column - width_of(who))}  {words}", palette.muted),
    ]
    age = [span(short_duration(desk.now - waiting.since), palette.muted)]
    return row(width, left, age, on=palette.on_highlight if is_chosen else None, click=click)


def detail(desk: Desk, waiting: Waiting, width: int) -> list[Row]:
    palette, session, request = desk.palette, waiting.session, waiting.item.request
    subagent = session.subagents.get(request.subagent or "")
    who = f"Subagent “{subagent.name}”" if subagent else "The agent"
    if session.is_driven and not subagent:
        who = desk.agent_label(session.agent)
    subject, folder = revealed(request.subject), marks.folder_label(session, session.cwd)
    if request.kind == "question":
        rows = [
            *paragraph(f"{who} asks:", width, palette.muted),
            *paragraph(subject, width, palette.text + BOLD),
        ]
    elif request.tool == "bash":
        rows = paragraph(f"{who} wants to run, in {folder}:", width, palette.muted)
        rows += [
            Row(),
            *(row(width, line.segments) for line in code_lines(subject, "bash", width - 2, palette)),
        ]
    else:
        rows = paragraph(f"{who} wants {_aim(waiting)}, in {folder}:", width, palette.muted)
        rows += paragraph(subject, width, palette.text + BOLD)
    if request.diff:
        diff = revealed(request.diff.replace("\r\n", "\n"))
        rows += [
            Row(),
            *(row(width, line.segments) for line in diff_lines(diff, width - 2, palette, request.subject)),
        ]
    if request.reason:
        rows += [Row(), *paragraph(revealed(request.reason), width, palette.muted)]
    if len(rules := paragraph(_coverage(request), width, palette.info)) > PINNED_LINES:
        rows += rules
    return rows


def pinned(desk: Desk, waiting: Waiting, width: int) -> list[Row]:
    """What must be in sight beside the keys, however far the request scrolls."""
    palette, request, rows = desk.palette, waiting.item.request, []
    if host := waiting.session.host:
        rows.append(Row())
        rows.append(
            row(
                width,
                [
                    span("This is on ", palette.text),
                    span(host, palette.warning + BOLD),
                    span(".", palette.text),
                ],
            )
        )
    if request.diff and request.diff.endswith(DIFF_CUT):
        warning = "The change is too large to show whole. Allowing it also writes what is not shown."
        rows += paragraph(warning, width, palette.warning)
    if where := desk.answered_where(waiting.session):
        return [
            *rows,
            Row(),
            *paragraph(f"It runs {where}. Answer it there.", width, palette.warning),
        ]
    if request.always:
        rules = paragraph(_coverage(request), width, palette.info)
        if len(rules) > PINNED_LINES:
            rules = paragraph("“Always” allows the rules at the end of the text above.", width, palette.info)
        rows += rules
    return rows


def _aim(waiting: Waiting) -> str:
    """zsx's own tools are named by verbs."""
    tool = waiting.item.request.tool
    is_verb = waiting.session.is_native or (waiting.session.is_driven and tool in RULE_TOOLS)
    if is_verb and not tool.startswith("mcp__"):
        return f"to {tool}"
    return f"to use {tool}" if tool else "you"


def _coverage(request: Request) -> str:
    return f"“Always” allows: {revealed(', '.join(request.always))}"
