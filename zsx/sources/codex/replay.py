"""Telling the rows that a fork or a subagent copied from its parent from those that are its own.

The copy comes first. Its end is taken from the best evidence that there is: the ordinal in the header,
the times inside turn ids, the parent's file, and last the pause after the burst in which it was written.
"""

import os
import re

from msgspec import Struct

from zsx.sources.codex import rollouts
from zsx.sources.codex.messages import is_prompt, is_reply, said
from zsx.sources.codex.rows import CALLS, TURN_COMPLETIONS, TURN_STARTS, Row
from zsx.sources.scribe import moment
from zsx.sources.sums import digest

_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7)")  # a version 7 UUID starts with its time
_PAUSE_MS = 200
_COPYING_MS = 2000


class Replay(Struct):
    path: bytes
    thread: str
    parent: str
    begun_at: int
    is_subagent: bool
    is_declared: bool  # the file says that it is a fork; a subagent may not be one
    own_from: int | None  # an ordinal
    is_over: bool = False
    inside: bool = False  # the verdict on the latest row that could be judged
    in_copied_turn: bool = False
    last_count: int = 0
    parent_path: bytes | None = None  # empty when it was not found
    parent_position: int = 0
    burst_end: int = 0

    @property
    def is_unchecked(self) -> bool:
        """Whether rows that passed for its own may yet turn up in a parent that was not there."""
        return self.parent_path == b"" and self.is_declared

    def is_copy(self, row: Row) -> bool:
        if self.is_over:
            return False
        if (verdict := self._stated(row)) is None:
            if (mark := self._new_mark(row)) is None:
                return self.inside
            verdict = self._is_in_parent(mark, row)
            if verdict and is_prompt(row) and not self.is_subagent:
                # The user may have gone back and sent the same words again. If not, the reply will match too.
                self.inside = moment(row.timestamp) <= self.begun_at + _COPYING_MS
                return self.inside
        self.inside, self.is_over = verdict, not verdict
        return verdict

    def _stated(self, row: Row) -> bool | None:
        if self.own_from is not None and row.ordinal is not None:
            return row.ordinal < self.own_from
        if row.kind in TURN_STARTS:
            turn, thread = _TIMED_ID.match(row.body.turn_id or ""), _TIMED_ID.match(self.thread)
            is_older = turn[0] < thread[0] if turn and thread and turn[0] != thread[0] else None
            self.in_copied_turn = bool(is_older)
            return is_older
        if row.kind == "token_usage_record" and row.body.thread_id:
            return row.body.thread_id != self.thread
        if self.in_copied_turn:
            self.in_copied_turn = row.kind not in (*TURN_COMPLETIONS, "turn_aborted")
            return True
        return None

    def _new_mark(self, row: Row) -> int | None:
        mark = _mark(row)
        if mark is not None and row.kind == "token_count":
            if mark == self.last_count:
                return None
            self.last_count = mark
        return mark

    def _is_in_parent(self, mark: int, row: Row) -> bool:
        """A copy keeps the order of the parent's rows, but may leave some out."""
        if self.parent_path is None:
            self.parent_path = os.fsencode(rollouts.find(self.parent, os.fsdecode(self.path)))
            self.burst_end = self._first_pause() if self.is_unchecked else 0
        if not self.parent_path:
            return 0 < moment(row.timestamp) <= self.burst_end
        for original, position in rollouts.rows_from(self.parent_path, self.parent_position):
            if original.kind == row.kind and _mark(original) == mark:
                self.parent_position = position
                return True
        return False

    def _first_pause(self) -> int:
        latest = self.begun_at
        for row, _ in rollouts.rows_from(self.path):
            if (at := moment(row.timestamp)) > latest + _PAUSE_MS:
                return latest
            latest = max(latest, at)
        return self.begun_at - 1


def _mark(row: Row) -> int | None:
    """What a row and its copy have in common, for the rows that can be told from others."""
    body = row.body
    if row.kind == "token_count":
        counts = body.info and (body.info.total_token_usage or body.info.last_token_usage)
        key = counts and f"{counts.input_tokens} {counts.cached_input_tokens or 0} {counts.output_tokens}"
    elif row.kind == "token_usage_record":
        key = body.response_id or repr(body.usage)
    elif row.kind in TURN_STARTS:
        key = body.turn_id
    elif row.kind in CALLS:
        key = body.call_id
    else:
        key = "".join(said(row)) if is_prompt(row) or is_reply(row) else None
    return digest(key) if key else None
