"""The fold's rules for driven sessions."""

from zsx.core import driven
from zsx.core.fold_table import rule
from zsx.core.runtime import SessionRuntime


@rule
def _linked(state: SessionRuntime, event: driven.ConversationLinked, at: int) -> None:
    own = state.driven
    if state.native_id and state.native_id != event.native_id:
        own.left[state.native_id], own.mirrored = at, None
    own.left.pop(event.native_id, None)
    state.native_id = event.native_id


@rule
def _mirrored(state: SessionRuntime, event: driven.Mirrored, at: int) -> None:
    state.driven.mirrored = event


@rule
def _offered(state: SessionRuntime, event: driven.AgentOffered, at: int) -> None:
    for name in event.__struct_fields__:
        if (offers := getattr(event, name)) is not None:
            setattr(state.driven, name, offers)


@rule
def _mode_changed(state: SessionRuntime, event: driven.AgentModeChanged, at: int) -> None:
    state.driven.mode = event.mode


@rule
def _context_measured(state: SessionRuntime, event: driven.ContextMeasured, at: int) -> None:
    state.context.tokens, state.context.window = event.tokens, event.window or state.context.window


@rule
def _pane_opened(state: SessionRuntime, event: driven.PaneOpened, at: int) -> None:
    state.driven.pane, state.driven.pane_closed_at, state.ended_reason = event.pane, None, None


@rule
def _pane_closed(state: SessionRuntime, event: driven.PaneClosed, at: int) -> None:
    state.driven.pane_closed_at, state.ended_reason, state.raised = at, event.reason, None
    state.limits = []
