"""Laying what only a transcript knows over a driven session's runtime, and lifting it off for the fold."""

import os
from collections.abc import Mapping, Sequence

from zsx.core.runtime import Context, Overlay, SessionRuntime
from zsx.core.usage import Ledger
from zsx.sessions.twins.pairing import Share

_COVERED = ("usage", "subagents", "jobs", "model", "context", "modified_files", "edit_count", "updated_at")


def lay(state: SessionRuntime, share: Share | None, found: Mapping[str, SessionRuntime]) -> None:
    """It changes no object that the session or a twin had."""
    lift(state)
    if share:
        cover(state, share, [found[id] for id in share.twins if id in found])


def cover(state: SessionRuntime, share: Share, twins: Sequence[SessionRuntime]) -> None:
    own = SessionRuntime(state.id, **{name: getattr(state, name) for name in _COVERED})
    state.overlay, state.usage = Overlay(own, *share), Ledger()
    state.subagents, state.jobs = dict(own.subagents), dict(own.jobs)
    for twin in twins:
        state.usage.absorb(twin.usage)
        state.subagents |= twin.subagents
        state.jobs |= twin.jobs
        state.updated_at = max(state.updated_at, twin.updated_at)
        if twin.subagents:
            state.modified_files = state.modified_files | _other_files(state, twin)
            state.edit_count = max(state.edit_count, twin.edit_count)
    if twins and (latest := twins[-1]).native_id == state.native_id:
        tokens, window = own.context.tokens or latest.context.tokens, own.context.window
        state.context = Context(tokens, window or latest.context.window, latest.context.compactions)
    state.model = own.model or next((twin.model for twin in reversed(twins) if twin.model), "")


def lift(state: SessionRuntime) -> None:
    if overlay := state.overlay:
        for name in _COVERED:
            setattr(state, name, getattr(overlay.own, name))
        state.overlay = None


def _other_files(state: SessionRuntime, twin: SessionRuntime) -> dict[str, int]:
    """Those that its subagents edited. The two may spell one path differently."""
    known = {os.path.join(state.cwd, path) for path in state.modified_files}  # noqa: PTH118
    files = twin.modified_files.items()
    return {path: at for path, at in files if os.path.join(twin.cwd, path) not in known}  # noqa: PTH118
