"""An assistant message, played back in the order in which things happened.

Its parts change in place while it runs. Each is told only once it is final, and at the time when it became
so, which lets a later reading go on from where an earlier one stopped.
"""

from collections import deque
from typing import Literal, NamedTuple

from zsx.core import events as ev
from zsx.core.values import Reasoning, Text
from zsx.sources.opencode.calls import Call
from zsx.sources.opencode.records import NO_TIMES, Failure, Message, Part
from zsx.sources.scribe import Scribe, moment

# A command that the user runs is logged as a reply too.
Purpose = Literal["reply", "shell", "compaction", "auto-compaction"]


class _Beat(NamedTuple):
    at: int
    what: Text | Reasoning | Call
    is_result: bool = False


class Step:
    def __init__(
        self, id: str, message: Message, parts: list[Part], at: int, purpose: Purpose, is_inherited: bool
    ) -> None:
        times = message.time or NO_TIMES
        self.id, self.message, self.parts, self.purpose = id, message, parts, purpose
        self.is_finished = bool(times.completed or message.finish or message.error)
        self.ended_at = moment(times.completed) or at  # as far as the message alone can tell
        self.is_followed = False  # by a prompt that came while it ran
        self._created_at, self._is_inherited = at, is_inherited
        self._calls = {number: Call(part) for number, part in enumerate(parts) if part.type == "tool"}
        self._beats, self._held = self._timeline(self.is_finished or bool(times.streamed))
        self._latest = max(self.ended_at, *(beat.at for beat in self._beats), 0)

    def was_running(self, at: int) -> bool:
        return not self.is_finished or at < self.ended_at

    def play(self, out: Scribe, until: float = float("inf")) -> None:
        while self._beats and self._beats[0].at <= until:
            at, what, is_result = self._beats.popleft()
            out.time(at)
            if not isinstance(what, Call):
                out.reply([what])
            elif self.purpose == "shell":
                if is_result:
                    out.emit(ev.SystemNote("shell", what.subject, what.output))
            elif is_result:
                what.report(out, self._is_inherited)
            else:
                out.reply([what.part()])

    def conclude(self, out: Scribe) -> None:
        """For one that is finished, or is known never to be."""
        message, calls = self.message, self._calls.values()
        out.time(self._latest)
        if self.purpose == "shell":
            return
        self._beats += (beat._replace(at=self._latest) for beat in self._held)
        self.play(out)
        for call in calls:
            if call.child and not call.has_ended and not self._is_inherited:
                out.subagent(call.child, "interrupted", call.subject)
        if message.error:
            end_with(message.error, out)
        elif not self.is_finished:
            out.end_turn("interrupted")
        elif any(call.was_refused for call in calls):
            out.end_turn("cancelled")
        else:
            if self.purpose != "reply":
                texts = (part.text or "" for part in self.parts if part.type == "text")
                out.emit(ev.Compacted("\n\n".join(texts).strip()))
            elif message.finish == "length":
                out.emit(ev.SystemNote("warning", "The reply was cut off at the model's output limit."))
            # Some providers say "stop" for a reply that calls tools, and OpenCode goes on all the same.
            goes_on = message.finish in ("tool-calls", "unknown") or (message.finish and calls)
            if not (goes_on or self.is_followed or self.purpose == "auto-compaction"):
                out.end_turn()

    def _timeline(self, is_streamed: bool) -> tuple[deque[_Beat], list[_Beat]]:
        """What can be told now, and what waits behind a text that is still being written."""
        if self.purpose.endswith("compaction"):
            return deque(), []
        beats: list[_Beat] = []
        at, ready = self._created_at, None
        for number, part in enumerate(self.parts):
            if (call := self._calls.get(number)) and call.is_written:
                beats.append(_Beat(at := call.started_at or at, call))
            elif part.type in ("text", "reasoning") and not (part.synthetic or part.ignored):
                times, text = part.time or NO_TIMES, (part.text or "").strip()
                at = moment(times.end or times.completed) or at
                is_last = number == len(self.parts) - 1
                # Newer versions store no text until it is whole; older ones store it as it grows.
                is_growing = bool(part.time) and is_last if text else part.type == "text"
                if is_growing and not (is_streamed or times.end or times.completed) and ready is None:
                    ready = len(beats)
                if text:
                    beats.append(_Beat(at, Text(text) if part.type == "text" else Reasoning(text)))
        # Parts keep their order, though a text may end, or a call's start be reset, after the next began.
        for number in reversed(range(len(beats) - 1)):
            beats[number] = beats[number]._replace(at=min(beats[number].at, beats[number + 1].at))
        cut = len(beats) if ready is None else ready
        return deque(_with_results(beats[:cut])), _with_results(beats[cut:])


def end_with(error: Failure, out: Scribe) -> None:
    if error.is_abort:
        out.end_turn("cancelled")
    else:
        out.end_turn("failed", error.text)


def _with_results(beats: list[_Beat]) -> list[_Beat]:
    ended = ((at, what) for at, what, _ in beats if isinstance(what, Call) and what.has_ended)
    results = [_Beat(max(at, call.ended_at), call, is_result=True) for at, call in ended]
    return sorted(beats + results, key=lambda beat: beat.at)
