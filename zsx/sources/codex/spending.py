"""Counting each request once, from `token_usage_record` rows or else from `token_count` events."""

from msgspec import Struct, structs

from zsx.core.usage import Tokens
from zsx.sources.codex.messages import is_prompt, is_response
from zsx.sources.codex.rows import TURN_COMPLETIONS, TURN_STARTS, Counts, Info, Payload, Row
from zsx.sources.scribe import UNKNOWN_MODEL, Scribe


class Spending(Struct):
    window: int | None = None
    has_base: bool = False  # its running total starts at that of a history in another file
    responded: bool = False
    is_metered: bool = False  # it has usage, or is known to lack it
    total: Tokens | None = None
    totals: int = 0  # how many different ones there were
    recorded: Tokens | None = None  # the latest record
    turn_has_record: bool = False
    counted: list[Tokens] = []  # from this turn's events, whose records may follow

    def take(self, row: Row, out: Scribe, is_copy: bool, lineage: str) -> None:
        """`lineage` is the thread that its requests are named after, as an event has no id."""
        body = row.body
        if row.kind == "token_count":
            if body.info:
                self._count(body.info, out, is_copy, lineage)
        elif row.kind in TURN_STARTS:
            self.window = body.model_context_window or self.window
            self.turn_has_record, self.counted = False, []
        elif row.kind == "turn_context":
            self.counted = []
        elif is_copy:
            return
        elif row.kind == "token_usage_record":
            self._record(body, out)
        elif not self.is_metered:
            self._notice_lack(row, out)

    def _record(self, record: Payload, out: Scribe) -> None:
        if record.usage is None:
            return
        tokens = _tokens(record.usage)
        if tokens in self.counted:
            self.counted.remove(tokens)
        else:
            self._spend(record.response_id, tokens, out, record.model)
        self.recorded, self.turn_has_record = tokens, True

    def _count(self, info: Info, out: Scribe, is_copy: bool, lineage: str) -> None:
        self.window = info.model_context_window or self.window
        if (counts := info.total_token_usage or info.last_token_usage) is None:
            return
        before, total = self.total, _tokens(counts)
        if total == before:
            return
        self.total, self.totals = total, self.totals + 1
        growth = _growth(before, total)
        tokens = _tokens(info.last_token_usage) if info.last_token_usage else growth
        if is_copy or (self.has_base and before is None and not self.responded):
            return
        # After a record, an event counts only in a turn that an older version added.
        if self.recorded and (self.turn_has_record or tokens == self.recorded or tokens != growth):
            return
        self._spend(f"{lineage} {self.totals} {total.prompt} {total.output}", tokens, out)
        self.counted = [*self.counted[-15:], tokens]

    def _notice_lack(self, row: Row, out: Scribe) -> None:
        self.responded |= is_response(row)
        if row.is_flat:
            is_lacking = self.responded or is_prompt(row)
        else:
            is_lacking = self.responded and row.kind in TURN_COMPLETIONS
        if is_lacking:
            self.is_metered = True
            out.usage(None, out.thread.model or UNKNOWN_MODEL, Tokens(), incomplete=True)

    def _spend(self, request: str | None, tokens: Tokens, out: Scribe, model: str | None = None) -> None:
        out.usage(request, model or out.thread.model or UNKNOWN_MODEL, tokens, window=self.window)
        self.is_metered |= tokens != Tokens()


def _tokens(counts: Counts) -> Tokens:
    read, written = counts.cached_input_tokens or 0, counts.cache_write_input_tokens or 0
    return Tokens(
        max(0, (counts.input_tokens or 0) - read - written), counts.output_tokens or 0, read, written
    )


def _growth(before: Tokens | None, total: Tokens) -> Tokens:
    """Some versions start the total again when a thread is resumed."""
    if before is None:
        return total
    gains = [*map(int.__sub__, structs.astuple(total), structs.astuple(before))]
    return total if min(gains) < 0 else Tokens(*gains)
