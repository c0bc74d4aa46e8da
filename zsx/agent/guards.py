"""What notices that a turn is getting nowhere: calls that repeat, and replies that come to nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from zsx.agent.agent import Agent
from zsx.core import events as ev
from zsx.core.figures import plural
from zsx.core.model import Reply
from zsx.core.repeats import Repeat, Repeats
from zsx.core.text import one_line
from zsx.core.values import Text, ToolCall

_TRIES = 3


class _Fault(NamedTuple):
    advice: str  # for the model
    most: int  # times, with no good reply between them
    ending: ev.TurnEnded


class Guards:
    """They watch one agent's work on one prompt. `ending` is set when that must stop."""

    def __init__(self, agent: Agent, way_on: str) -> None:
        self._agent, self._way_on, self._limits = agent, way_on, agent.scope.settings.limits
        self._repeats = Repeats(self._limits.repeat_window)
        self._warned: set[int] = set()
        self._is_same_loop = False  # no call has been new since the last warning
        self._faults: Counter[ev.TurnEnded] = Counter()
        self.prompt = agent.state.prompts
        self.ending: ev.TurnEnded | None = None

    def judge(self, reply: Reply, calls: Sequence[ToolCall], results: Sequence[ev.ToolResult]) -> bool:
        """Whether the reply was sound. The model is told what to do better."""
        # A reviewer or a voter is asked once more by whoever wants its form, and no more than that.
        if fault := _fault(reply, calls, self._limits.empty_replies if self._agent.role.can_ask else 1):
            self._faults[fault.ending] += 1
            if self._faults[fault.ending] >= fault.most:
                self.ending = fault.ending
            elif fault.advice:
                self._warn(fault.advice)
            return False
        self._faults.clear()
        self._look_at(self._repeats.take(zip(calls, results, strict=True)))
        return True

    def _look_at(self, repeats: list[Repeat]) -> None:
        warning, limit = self._limits.repeat_warning, self._limits.repeat_limit
        self._is_same_loop &= all(each.times > 1 for each in repeats)
        if repeats and repeats[0].times >= limit:
            self.ending = ev.TurnEnded(
                "loop_detected", f"Stopped in a loop: {_told(repeats[0])}.{self._way_on}"
            )
        elif due := [each for each in repeats if each.times >= warning and each.key not in self._warned]:
            self._warned.update(each.key for each in due)
            if not self._is_same_loop:
                self._warn(f"{_told(due[0])}. Do something else: at {limit} the turn is stopped.")
            self._is_same_loop = True

    def _warn(self, advice: str) -> None:
        self._agent.record(ev.SystemNote("warning", advice, for_model=True))


def _told(repeat: Repeat) -> str:
    call = one_line(f"{repeat.call.name} {repeat.call.subject}", 80)
    return f"`{call}` gave the same result {plural(repeat.times, 'time')}"


def _fault(reply: Reply, calls: Sequence[ToolCall], empty_replies: int) -> _Fault | None:
    too_long = ev.TurnEnded(
        "failed", f"{_TRIES} replies in a row were cut off. Ask for less at once, or raise max_output_tokens."
    )
    if reply.cut_off:
        names = ", ".join(call.name for call in reply.cut_off)
        advice = f"The reply was cut off inside a call to {names}, which was not run. Do the work in smaller calls."
        return _Fault(advice, _TRIES, too_long)
    if calls:
        if any(call.malformed is None for call in calls):
            return None
        broken = f"The model sent broken arguments {_TRIES} times in a row. Try another model."
        return _Fault("", _TRIES, ev.TurnEnded("failed", broken))
    if reply.stop_reason in ("length", "pause"):
        return _Fault("The reply was cut off. Go on from where it stopped.", _TRIES, too_long)
    if any(isinstance(part, Text) and part.text.strip() for part in reply.parts):
        return None
    replies = "1 empty reply" if empty_replies == 1 else f"{empty_replies} empty replies"
    ending = ev.TurnEnded("no_action", f"The model sent {replies}. Try again, or pick another model.")
    return _Fault("The reply was empty. Go on with the task, or say that it is done.", empty_replies, ending)
