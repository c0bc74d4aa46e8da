"""The lines above the composer. They inform, and never take the keyboard."""

from rich.segment import Segment

from zsx.config.layers import REPOSITORY_FILE
from zsx.core.errands import as_typed
from zsx.core.errors import ZsxError
from zsx.core.figures import plural
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.sessions.notices.due import KIND_WORDS
from zsx.sessions.overview import Calling
from zsx.ui import marks
from zsx.ui.agents import has_dead_pane
from zsx.ui.desk import Desk
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.rows import BOLD, Row, fitted, row, span
from zsx.ui.views.findings import findings_notice
from zsx.ui.views.workflow import workflow_notice

_QUEUED_SHOWN = 3
_ERROR_LINES = 4


def notices(desk: Desk, width: int) -> list[Row]:
    parts = (_outage, _trust, _pane, _clash, findings_notice, workflow_notice, _request, _queue, _sending)
    return [each for part in parts for each in part(desk, width)]


def error_rows(desk: Desk, width: int) -> list[Row]:
    text = desk.flash.text if desk.flash and desk.flash.is_error else desk.settings_problem
    return _error(desk, text, width) if text else []


def _error(desk: Desk, text: str, width: int) -> list[Row]:
    style = desk.palette.error
    lines = plain_lines(one_line(text, 1000), max(1, width - 4), style)[:_ERROR_LINES]
    return [row(width, [span("  " if y else "✗ ", style), *line.segments]) for y, line in enumerate(lines)]


def _outage(desk: Desk, width: int) -> list[Row]:
    if not (desk.links and desk.links.down):
        return []
    from zsx.ui.hosts.views import outage_rows

    return outage_rows(desk, desk.links, width)


def _trust(desk: Desk, width: int) -> list[Row]:
    if desk.session.host or desk.session.is_watched or desk.session.kind == "pane":
        return []
    palette, layers = desk.palette, desk.configs.at(desk.folder)
    if isinstance(layers, ZsxError):
        is_said = desk.settings_problem or (desk.flash and desk.flash.text == str(layers))
        return [] if is_said else _error(desk, str(layers), width)
    if not layers.waiting:
        return []
    left = [span(f"◇ {REPOSITORY_FILE} waits for your trust: {layers.summary}", palette.muted)]
    right = [span(" /trust", palette.accent), span(" to review", palette.muted)]
    return [row(width, left, right, click=desk.doing("trust"))]


def _pane(desk: Desk, width: int) -> list[Row]:
    state, palette = desk.session, desk.palette
    if state.status == "failed" and desk.pane_view == "screen":  # the transcript, which says why, is hidden
        return _error(desk, state.outcome_detail, width) if state.outcome_detail else []
    if not has_dead_pane(state) or state.in_turn:
        return []
    left = [span("– Closed", palette.warning), span(f": {one_line(state.ended_reason or '')}", palette.text)]
    right = [span(f" {desk.keymap.label('send')}", palette.accent), span(" revives it", palette.muted)]
    return [row(width, left, right, on=palette.on_surface, click=desk.doing("revive"))]


def _clash(desk: Desk, width: int) -> list[Row]:
    """The open session's, or else any other's."""
    if not desk.clashes:
        return []
    palette = desk.palette
    own = desk.session.id if desk.session.id in desk.clashes else next(iter(desk.clashes))
    paths = {clash.path for clashes in desk.clashes.values() for clash in clashes}
    (path, other), state = desk.clashes[own][0], desk.board.sessions[own]

    def named(state: SessionRuntime) -> list[Segment]:
        name = [span(f"{state.agent} ", palette.muted), span(marks.title_of(state), palette.text)]
        return [span("this session", palette.text)] if state is desk.session else fitted(name, width // 4)

    left = [span("≠ ", palette.warning), *named(state), span(" and ", palette.muted), *named(other)]
    file = path.removeprefix(f"{state.cwd}/") if width >= 100 else marks.project_name(path)
    left += [
        span(" both edit ", palette.muted),
        span(marks.folder_label(state, file), palette.warning + BOLD),
    ]
    more = [span(f" +{plural(len(paths) - 1, 'file')}", palette.muted)] if len(paths) > 1 else []
    return [row(width, left, more, click=desk.doing("show", other.id))]


def _request(desk: Desk, width: int) -> list[Row]:
    """The open session's request or call for attention, or else the first in the inbox."""
    if not (inbox := desk.inbox()):
        return []
    palette = desk.palette
    shown = next((each for each in inbox if each.session is desk.session), inbox[0])
    session = shown.session
    if isinstance(shown, Calling):
        mark, verb = span("⚑", palette.warning), KIND_WORDS[shown.raised.kind]
        words, aim, where = one_line(shown.raised.reason, 200), "to read", None
    else:
        request = shown.item.request
        mark, verb = marks.request_mark(request, palette), "wants" if request.kind == "approval" else "asks"
        aim = "to answer" if desk.offers("allow") else "to read"
        words, where = marks.request_words(request, session), desk.answered_where(session)
    name = (
        f" {marks.project_label(session)}/" if width >= 100 else f" {session.host}:" if session.host else " "
    )
    left = [
        mark,
        *fitted([span(name + marks.title_of(session), palette.warning)], width // 4),
        span(f" {verb}: ", palette.muted),
        span(words, palette.text + BOLD),
    ]
    count = f" ({inbox.index(shown) + 1} of {len(inbox)})" if len(inbox) > 1 else ""
    right = [span(f" {desk.keymap.label('inbox')}", palette.warning), span(f" {aim}{count}", palette.muted)]
    if where:
        right = [span(f" {where}{count}", palette.muted)]
    return [row(width, left, right, on=palette.on_surface, click=desk.doing("inbox"))]


def _sending(desk: Desk, width: int) -> list[Row]:
    palette = desk.palette
    return [
        row(width, [span("› sending: ", palette.muted), span(one_line(text), palette.text)])
        for text in desk.sending()[-_QUEUED_SHOWN:]
    ]


def _queue(desk: Desk, width: int) -> list[Row]:
    palette, state, label = desk.palette, desk.session, desk.keymap.label
    rows = []
    if hidden := len(state.queue[:-_QUEUED_SHOWN]):
        rows.append(row(width, [span(f"  {hidden} more queued", palette.muted)]))
    for prompt in state.queue[-_QUEUED_SHOWN:]:
        right = ""
        if prompt is state.queue[-1]:
            send = f"{label('send')} {'steers' if state.in_turn else 'sends'}"
            send = "runs next" if prompt.terms.errand and state.in_turn else send
            right = f" {'joins the next step' if prompt.steering else send} · {label('recall_older')} edits"
        left = [
            span("» steering: " if prompt.steering else "› queued: ", palette.info),
            span(one_line(as_typed(prompt.text, prompt.terms.errand)), palette.text),
        ]
        rows.append(
            row(width, left, [span(right, palette.muted)], click=desk.doing("edit_queued", prompt.id))
        )
    return rows
