"""The fold's rules for the events that reshape the model's history, or go back in time."""

from zsx.core import events as ev
from zsx.core.fold_table import changes_nothing, rule
from zsx.core.runtime import Live, Reviews, SessionRuntime
from zsx.core.usage import Ledger

changes_nothing(ev.SystemPromptSet, ev.ToolsOffered, ev.Repaired)


@rule
def _file_changed(state: SessionRuntime, event: ev.FileChanged, at: int) -> None:
    if (folder := event.path.rpartition("/")[0] or "/") not in state.written_folders:
        state.written_folders.append(folder)


@rule
def _pruned(state: SessionRuntime, event: ev.Pruned | ev.Stripped, at: int) -> None:
    state.context.tokens = event.tokens or state.context.tokens


@rule
def _compaction_started(state: SessionRuntime, event: ev.CompactionStarted, at: int) -> None:
    state.compacting, state.step_open, state.retry = True, True, None


@rule
def _compacted(state: SessionRuntime, event: ev.Compacted, at: int) -> None:
    state.compacting = False
    state.context.compactions += 1
    state.context.tokens = event.tokens or state.context.tokens


@rule
def _inherited(state: SessionRuntime, event: ev.HistoryInherited, at: int) -> None:
    state.prompts = state.tool_calls = state.edit_count = 0
    state.dropped_reviews = state.dropped_review_calls = 0
    state.in_chat = False
    state.usage, state.modified_files, state.turn_durations_ms = Ledger(), {}, []
    state.subagents, state.jobs, state.raised, state.limits = {}, {}, None, []


@rule
def _forked(state: SessionRuntime, event: ev.Forked, at: int) -> None:
    state.parent, state.forked_at, state.started_at = event.parent, state.seq - 1, at
    state.is_named, state.ended_reason, state.hive = False, None, None
    state.worktree, state.shared_worktree = None, state.worktree or state.shared_worktree
    state.pending_tools, state.requests, state.allowed, state.queue, state.prompt_ids = [], [], [], [], []
    state.turn_started_at, state.retry, state.live, state.reply_after = None, None, Live(), state.seq
    state.step_open = state.compacting = False
    state.reviews, state.warnings = Reviews(reviewed_to=state.seq), []
    _start_afresh(state)


@rule
def _rewound(state: SessionRuntime, event: ev.Rewound, at: int) -> None:
    state.gaps, state.rewound_at, state.messages = event.gaps, state.seq, []
    state.plan, state.context.tokens, state.raised = event.plan, event.tokens, None
    _start_afresh(state)


def _start_afresh(state: SessionRuntime) -> None:
    """How the last turn ended no longer matters."""
    state.outcome, state.outcome_detail, state.stop_reason = None, "", None
    state.read_seq, state.unread, state.news = state.seq, False, False
    state.written_folders = []
