"""What stands in for the transcript before the first prompt: what to do next."""

from collections import Counter

from rich.segment import Segment

from zsx.core.figures import plural
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.rows import BOLD, OnClick, Row, row, span

_LOGO = ("▀▀▀█ █▀▀▀ ▀▄ ▄▀", " ▄▀  ▀▀▀█  ▄▀▄ ", "▀▀▀▀ ▀▀▀▀ ▀   ▀")
_BLOCK_WIDTH = 50


def welcome(desk: Desk, width: int, height: int) -> list[Row]:
    palette, label = desk.palette, desk.keymap.label
    margin = Segment(" " * max(0, (width - 2 - _BLOCK_WIDTH) // 2))

    def line(*segments: Segment, click: OnClick | None = None) -> Row:
        return row(width, [margin, *segments], click=click)

    def offer(key: str, words: str, action: str = "") -> Row:
        click = desk.doing(action) if action else None
        return line(span(f"{key:<11}", palette.accent), span(words, palette.muted), click=click)

    if desk.launch.is_read_only:
        body = [
            line(span("You can read every session, and change none.", palette.text)),
            Row(),
            offer(label("palette"), "find a session", "palette"),
            offer(label("search_all"), "search all sessions", "search_all"),
        ]
    elif not desk.lacks_model:
        folder = marks.project_label(desk.blank)
        is_apart = desk.blank.worktree is not None
        other_way = "work in the folder itself" if is_apart else "work in a git worktree of its own"
        body = [
            line(span("Type a task to start a session in ", palette.text), span(folder, palette.text + BOLD)),
            *([line(*_agent_line(desk))] if desk.blank.is_driven else []),
            *([line(span("It gets a git worktree and a branch of its own.", palette.info))] * is_apart),
            Row(),
            offer("@  /", "name a file, give a command")
            if desk.blank.is_driven
            else offer("@  /  !", "name a file, give a command, use a shell"),
            offer(label("agent"), "use another agent, or one in a pane", "agent"),
            offer(label("new"), "start another session while one works", "new"),
            *[offer(label("hosts"), "start it on another machine", "hosts")] * bool(desk.roster.hosts),
            offer(label("worktree"), other_way, "worktree"),
            offer(label("next_session"), "switch between sessions", "next_session"),
            offer(label("inbox"), "approve commands, answer questions", "inbox"),
            offer(label("help"), "every key", "help"),
        ]
    elif installed := desk.agents_to_suggest:
        names = ", ".join(map(desk.agent_label, installed))
        body = [
            line(span("Use an agent that you have, on its own login.", palette.text + BOLD)),
            line(span("Found ", palette.text), span(names, palette.info)),
            Row(),
            offer(label("send"), "choose one", "agent"),
            offer(label("model"), "set up a model for zsx's own agent", "model"),
            offer(label("demo"), "play the demo, which needs no key", "demo"),
        ]
    else:
        keys = ", ".join(desk.keys_found)
        body = [
            line(span("No model is set up yet.", palette.text + BOLD)),
            line(
                span(f"Found {keys}." if keys else "Use a provider's key, or a local server.", palette.text)
            ),
            Row(),
            offer(label("send"), "set up a model", "model"),
            offer(label("agent"), "use Claude Code, Codex or another agent", "agent"),
            offer(label("demo"), "play the demo, which needs no key", "demo"),
        ]
    if agents := Counter(state.agent for state in desk.board.sessions.values() if state.is_watched):
        names = ", ".join(agent for agent, _ in agents.most_common())
        watching = [
            line(
                span(f"Watching {plural(agents.total(), 'session')}", palette.text + BOLD),
                span(f"  {names}", palette.info),
            ),
            offer(label("next_session"), "open one", "next_session"),
            offer(label("search_all"), "search them all", "search_all"),
            offer(label("charts"), "see what they cost", "charts"),
        ]
        body = [*watching, Row(), *body] if desk.lacks_model else [*body, Row(), watching[0]]
    if height >= len(body) + len(_LOGO) + 2:
        body = [*(line(span(text, palette.accent)) for text in _LOGO), Row(), *body]
    return [Row()] * max(0, (height - len(body)) * 2 // 5) + body


def _agent_line(desk: Desk) -> list[Segment]:
    palette, name = desk.palette, desk.agent_label(desk.blank.agent)
    return [span(name, palette.info + BOLD), span(" does the work, on its own login.", palette.text)]
