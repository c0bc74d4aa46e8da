"""A session's turns, and what each has cost: a pure fold over its records."""

from bisect import bisect_right

from msgspec import Struct, field

from zsx.core import events as ev
from zsx.core.gaps import gap_with
from zsx.core.text import one_line
from zsx.core.usage import Spend
from zsx.core.values import Outcome


class Account(Struct, frozen=True):
    """Usage, by model and by who spent it. Adding makes a new one, so another thread may hold the old."""

    main: Spend = field(default_factory=Spend)
    compaction: Spend = field(default_factory=Spend)  # a part of `main`
    subagent: Spend = field(default_factory=Spend)
    by_model: dict[str, Spend] = {}
    incomplete: bool = False

    @classmethod
    def of(cls, usage: ev.UsageRecorded) -> "Account":
        if not usage.is_counted:
            return cls(incomplete=usage.incomplete)
        spend = Spend()
        spend.add(usage.tokens, usage.cost_ticks, usage.api_ms, usage.is_more)
        if usage.subagent is not None:
            return cls(subagent=spend, by_model={usage.model: spend}, incomplete=usage.incomplete)
        return cls(
            spend, spend if usage.is_compaction else _NONE, _NONE, {usage.model: spend}, usage.incomplete
        )

    @property
    def total(self) -> Spend:
        return _sum(self.main, self.subagent)

    def __add__(self, other: "Account") -> "Account":
        models = {
            model: _sum(self.by_model.get(model, _NONE), spend) for model, spend in other.by_model.items()
        }
        return Account(
            _sum(self.main, other.main),
            _sum(self.compaction, other.compaction),
            _sum(self.subagent, other.subagent),
            self.by_model | models,
            self.incomplete or other.incomplete,
        )


_NONE = Spend()


def _sum(first: Spend, second: Spend) -> Spend:
    return first if second == _NONE else second if first == _NONE else first + second


class Turn(Struct):
    number: int
    seq: int  # of its prompt, or else of its start
    started_at: int
    prompt: str | None = None  # its start, on one line. None: a note of a job or a subagent began the turn
    ended_at: int | None = None
    outcome: Outcome | None = None
    detail: str = ""
    steps: int = 0
    tool_calls: int = 0
    account: Account = Account()
    is_rewound: bool = False

    def duration_ms(self, now: int) -> int:
        return max(0, (now if self.ended_at is None else self.ended_at) - self.started_at)


class Ledgers:
    """All usage is in `session`, and also in one turn or in `unattributed`."""

    def __init__(self) -> None:
        self._open: Turn | None = None
        self._step = 0  # stays 0 where requests are not announced, as in other agents' files
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.turns: list[Turn] = []
        self.session = self.unattributed = Account()
        self._starters: dict[str, Turn | None] = {}  # by subagent

    def apply(self, record: ev.Record) -> None:
        turn = self._open
        match event := record.event:
            case ev.UsageRecorded():
                self.charge(self._payer(event, record.at), Account.of(event))
            case ev.TurnStarted():
                self._close(record.at)
                if not event.only_compacts:
                    self._open, self._step = Turn(0, record.seq, record.at), 0
                    self._current()
            case ev.UserMessage() if turn:
                self._step = 0
                if turn.prompt is None:
                    turn.seq, turn.prompt = record.seq, one_line(event.text)
            case ev.StepStarted(step) if turn and step != self._step:
                self._step, turn.steps = step, turn.steps + 1
            case ev.AssistantMessage() if turn:
                self._current()
                turn.tool_calls += len(event.tool_calls)
            case ev.ToolStarted():
                self._current()
            case ev.ToolResult(subagent=str(subagent)) if subagent not in self._starters:
                self._starters[subagent] = self._current()
            case ev.SubagentUpdated():
                self._follow(event, record.at)
            case ev.TurnEnded() if turn:
                turn.outcome, turn.detail = event.outcome, event.detail
                self._close(record.at)
            case ev.Forked():
                self._close(record.at)
            case ev.Rewound(gaps=gaps):
                for each in self.turns:
                    each.is_rewound = gap_with(gaps, each.seq) is not None
            case ev.HistoryInherited():
                self._start_afresh()
                self._open = turn and Turn(0, turn.seq, turn.started_at, turn.prompt)

    def charge(self, turn: Turn | None, account: Account) -> None:
        self.session += account
        if turn:
            turn.account += account
        else:
            self.unattributed += account

    def starter_of(self, subagent: str, at: int) -> Turn | None:
        """For one that no record has named, the turn that had last begun by `at`."""
        if subagent in self._starters:
            return self._starters[subagent]
        begun = bisect_right(self.turns, at, key=lambda turn: turn.started_at)
        return self.turns[begun - 1] if begun else None

    def _current(self) -> Turn | None:
        """A turn that began in inherited history is listed only once it does something here."""
        if (turn := self._open) and not turn.number:
            self.turns.append(turn)
            turn.number = len(self.turns)
        return turn

    def _close(self, at: int) -> None:
        if self._open:
            self._open.ended_at, self._open = at, None

    def _payer(self, usage: ev.UsageRecorded, at: int) -> Turn | None:
        if usage.subagent is not None:
            return self.starter_of(usage.subagent, at)
        if usage.is_compaction:
            return self._current()
        # Other agents may write a request's usage after the end of its turn.
        turn = self._current() or (self.turns[-1] if self.turns else None)
        if turn and not self._step and not usage.is_more:
            turn.steps += 1
        return turn

    def _follow(self, update: ev.SubagentUpdated, at: int) -> None:
        if update.id in self._starters:
            return
        if update.is_auto_review:  # it may cover the edits of several turns
            self._starters[update.id] = None
        elif update.status == "queued" and update.parent is None:
            self._starters[update.id] = self._current()
        else:  # a nested one, or another agent's that is told of afterwards
            self._starters[update.id] = self.starter_of(update.parent or update.id, at)
