"""The words on the composer's border and in its empty field."""

from zsx.config.agents import acp_agents
from zsx.core.text import one_line
from zsx.ui import marks
from zsx.ui.agents import has_dead_pane, like_mode, name_of
from zsx.ui.desk import Desk

_MODE_COLOURS = {"ask": "$text-muted", "edit": "$success", "plan": "$secondary", "auto": "$warning"}


def subtitle(desk: Desk) -> list[tuple[str, str]]:
    """Who answers and in what mode, each with its colour."""
    state = desk.session
    model = one_line(state.model or (state.agent if state.is_watched else "no model"), 60)
    who = [(model, "")]
    if state.is_driven:
        model = name_of(state.driven.models, state.model)
        who = [(one_line(desk.agent_label(state.agent), 24), "$secondary"), *[(model, "")] * bool(model)]
    if state.host:
        who = [(f"on {state.host}", "$secondary"), *who * bool(state.model or not state.is_native)]
    return [*who, *[(f"{state.effort} effort", "")] * bool(state.effort), _mode(desk)]


def _mode(desk: Desk) -> tuple[str, str]:
    state = desk.session
    if state.is_watched or state.kind == "pane":
        return "watching" if state.is_watched else "in a pane", "$text-muted"
    if state.driven.modes and (own := desk.agent_mode):
        return name_of(state.driven.modes, own), _MODE_COLOURS[like_mode(own, desk.agent_modes)]
    return f"{state.mode} mode", _MODE_COLOURS[state.mode]


def placeholder(desk: Desk) -> str:
    state, label = desk.session, desk.keymap.label
    if desk.launch.is_read_only:
        return f"Read-only · {label('palette')} finds sessions"
    if desk.is_cut_off(state):
        return f"Nothing can be sent until {state.host} is back"
    if state.is_watched:
        agent = desk.agent_label(state.agent)
        if state.agent_open or state.in_turn or state.agent not in acp_agents(desk.settings.agents):
            return f"Reply in {agent}, or /fork to go on here · /command"
        return f"Write, or {label('continue')}, to go on in {agent} · /fork · /command"
    if desk.zone != "composer":
        return f"{label('back')} to write"
    if desk.is_blank:
        if desk.lacks_model:
            return f"{label('send')} to {'choose an agent' if desk.agents_to_suggest else 'set up a model'}"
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
        return f"Write to {desk.agent_label(state.agent)}, or /command"
    return "Reply, or @file /command" + " !shell" * state.is_native
