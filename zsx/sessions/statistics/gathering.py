"""Reading a session's records into its statistics, and keeping those up to date."""

from copy import copy
from typing import NamedTuple

from msgspec.structs import astuple, replace

from zsx.core import events as ev
from zsx.core.deeds import Command, Deeds, Failure, ModifiedFile, Streak, ToolUse
from zsx.core.ledgers import Account, Ledgers, Turn
from zsx.core.runtime import SessionRuntime, Subagent
from zsx.core.usage import Spend
from zsx.sessions.host import Sessions
from zsx.sessions.twins.past import TwinsPast


class TurnTimes(NamedTuple):
    """Of the turns that have ended."""

    turns: int = 0
    total_ms: int = 0
    median_ms: int = 0
    longest_ms: int = 0


class Statistics(NamedTuple):
    seq: int
    turns: list[Turn]
    times: TurnTimes
    session: Account
    unattributed: Account
    tools: list[ToolUse]  # the most used first
    commands: list[Command]
    files: list[ModifiedFile]
    errors: list[Failure]
    streak: Streak | None
    last_path: str | None


class _Child(NamedTuple):
    """A watched session's subagent, whose work only its own file tells of."""

    account: Account
    ancestor: str  # the one that the main agent started


class Gatherer:
    """It reads only what is new since the last call. What it has given out never changes."""

    def __init__(self, repeat_window: int) -> None:
        self._window = repeat_window
        self._start_afresh(("", 0, False))

    def _start_afresh(self, of: tuple[str, int, bool]) -> None:
        """`of` is a session, its epoch, and whether its twins' usage stands for its own."""
        self._of, self._seq, self._twins = of, 0, TwinsPast()
        self._ledgers, self._deeds = Ledgers(), Deeds(self._window)
        self._children: dict[str, _Child] = {}

    def gather(self, sessions: Sessions, state: SessionRuntime) -> Statistics:
        """Up to `state.seq`."""
        if self._of != (of := (state.id, state.epoch, bool(state.overlay))) or state.seq < self._seq:
            self._start_afresh(of)
        for record in sessions.read(state.id, self._seq, state.seq):
            if not (state.overlay and isinstance(record.event, ev.UsageRecorded)):
                self._take(record)
        if state.epoch < 0 and self._seq < state.seq:  # a watched agent has died, which is in no file
            ending = ev.Record(
                state.id, state.seq, state.updated_at, ev.TurnEnded("interrupted", state.outcome_detail)
            )
            for record in [record for record in (*state.messages, ending) if record.seq > self._seq]:
                self._take(record)
        ledgers, deeds = copy(self._ledgers), self._deeds
        ledgers.turns = list(map(copy, ledgers.turns))
        files = dict(deeds.files)
        if state.is_watched or state.twins:
            self._charge_twins(sessions, state, ledgers)
            self._add_what_no_record_says(sessions, state, ledgers)
            files |= {path: ModifiedFile(path) for path in state.modified_files if path not in files}
        return Statistics(
            state.seq,
            ledgers.turns,
            _times(ledgers.turns),
            ledgers.session,
            ledgers.unattributed,
            sorted(deeds.tools.values(), key=lambda use: (-use.calls, use.name)),
            [_settled(command, state) for command in deeds.commands],
            list(files.values()),
            list(deeds.errors),
            deeds.streak,
            deeds.last_path,
        )

    def _take(self, record: ev.Record) -> None:
        self._seq = record.seq
        self._ledgers.apply(record)
        self._deeds.apply(record)

    def _charge_twins(self, sessions: Sessions, state: SessionRuntime, ledgers: Ledgers) -> None:
        """A twin's request goes to the turn that had last begun. In the past, only those made by then count."""
        unannounced = {turn.number for turn in ledgers.turns if not turn.steps}
        for record in self._twins.extend(sessions, state, subagents=False).requests:
            if record.at <= state.updated_at and isinstance(usage := record.event, ev.UsageRecorded):
                starter = ledgers.starter_of("", record.at)
                ledgers.charge(turn := starter and ledgers.turns[starter.number - 1], Account.of(usage))
                if turn and turn.number in unannounced and not (usage.is_more or usage.subagent):
                    turn.steps += 1

    def _add_what_no_record_says(self, sessions: Sessions, state: SessionRuntime, ledgers: Ledgers) -> None:
        for turn in ledgers.turns[-1:]:
            if turn.ended_at is None and not state.in_turn:
                turn.ended_at, turn.outcome, turn.detail = (
                    state.turn_ended_at,
                    state.outcome,
                    state.outcome_detail,
                )
        for entry in state.subagents.values():
            if entry.usage.calls and (child := self._child(sessions, state, entry)):
                ancestor = state.subagents.get(child.ancestor, entry)
                starter = ledgers.starter_of(ancestor.id, ancestor.started_at)
                ledgers.charge(starter and ledgers.turns[starter.number - 1], child.account)
        # What is left lies in side files, such as the requests that make a title.
        usage, counted = state.usage, ledgers.session
        rest = {model: _less(spend, counted.by_model.get(model)) for model, spend in usage.by_model.items()}
        main, subagent = _less(usage.main, counted.main), _less(usage.subagent, counted.subagent)
        models = {model: spend for model, spend in rest.items() if spend != Spend()}
        ledgers.charge(
            None, Account(main, Spend(), subagent, models, usage.incomplete and not counted.incomplete)
        )

    def _child(self, sessions: Sessions, state: SessionRuntime, entry: Subagent) -> _Child | None:
        known, watched = self._children.get(entry.id), sessions.watched
        if (known is None or known.account.total != entry.usage) and (
            own := watched.subagent(state, entry.id)
        ):
            chain = [entry.id]
            while (owner := watched.using_index(lambda index: index.owner(chain[-1]))) in state.subagents:
                if owner is None or owner in chain:
                    break
                chain.append(owner)
            usage = own.usage
            account = Account(subagent=usage.total, by_model=usage.by_model, incomplete=usage.incomplete)
            known = self._children[entry.id] = _Child(account, chain[-1])
        return known


def _less(whole: Spend, part: Spend | None) -> Spend:
    return Spend(*(max(0, a - b) for a, b in zip(astuple(whole), astuple(part or Spend()), strict=True)))


def _settled(command: Command, state: SessionRuntime) -> Command:
    """When another agent exits, no record says that what it ran is over."""
    if command.status != "running":
        return command
    job = state.jobs.get(command.job or "")
    return replace(command, status="running" if (job.running if job else state.in_turn) else "stopped")


def _times(turns: list[Turn]) -> TurnTimes:
    times = sorted(turn.duration_ms(0) for turn in turns if turn.ended_at is not None)
    if not times:
        return TurnTimes()
    middle = len(times) // 2
    return TurnTimes(len(times), sum(times), (times[middle] + times[~middle]) // 2, times[-1])
