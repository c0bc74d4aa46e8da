"""The words on the composer's border and in its empty field."""

from zsx.core.text import one_line
from zsx.ui import marks
from zsx.ui.agents import asks_nothing, has_dead_pane, name_of
from zsx.ui.desk import Desk

_MODE_COLOURS = {"ask": "$text-muted", "edit": "$success", "plan": "$secondary", "auto": "$warning"}


def subtitle(desk: Desk) -> list[tuple[str, str]]:
    """Who answers and in what mode, each with its colour."""
    state = desk.session
    if state.is_driven:
        model = name_of(state.driven.models, state.model)
        who = [(one_line(desk.agent_label(state.agent), 24), "$secondary"), (model, "")]
        return [part for part in (*who, _agent_mode(desk)) if part[0]]
    model = one_line(state.model or (state.agent if state.is_watched else "no model"), 60)
    effort = [(f"{state.effort} effort", "")] if state.effort else []
    how = (
        ("watching", "$text-muted") if state.is_watched else (f"{state.mode} mode", _MODE_COLOURS[state.mode])
    )
    return [(model, ""), *effort, how]


def _agent_mode(desk: Desk) -> tuple[str, str]:
    state, mode = desk.session, desk.agent_mode
    if state.kind == "pane":
        return "in a pane", "$text-muted"
    like = next((own for own, its in desk.agent_modes.items() if its == mode), "ask")
    return name_of(state.driven.modes, mode), _MODE_COLOURS["auto" if asks_nothing(mode) else like]


def placeholder(desk: Desk) -> str:
    state, label = desk.session, desk.keymap.label
    if state.is_watched:
        agent = desk.agent_label(state.agent)
        if desk.why_not_continue():
            return f"Reply in {agent}, or /fork to go on here · /command"
        return f"Write, or {label('continue')}, to go on in {agent} · /fork · /command"
    if desk.zone != "composer":
        return f"{label('back')} to write"
    if desk.is_blank:
        if desk.lacks_model:
            return f"{label('send')} to {'choose an agent' if desk.other_agents else 'set up a model'}"
        return f"What should {desk.agent_label(state.agent) if state.is_driven else 'the agent'} do?"
    if desk.shown.owner:
        return f"Write to {marks.title_of(state)}"
    if state.in_turn:
        return f"Queue a message · {label('interrupt')} interrupts"
    if has_dead_pane(state):
        return "Send a message to start it again"
    if state.status in ("failed", "ended"):
        return "Send a message to go on"
    if state.kind == "pane":
        return f"Write to {desk.agent_label(state.agent)}, or /command !shell"
    return "Reply, or @file /command" + " !shell" * state.is_native
