"""Whether a pane's agent is at work: by its own files first, and by its screen last."""

from zsx.drivers.panes.screens.reading import Sight
from zsx.drivers.transcripts import Sighting

SAMPLES = 3  # that must agree before the screen is believed to be idle
_TO_BEGIN_S = 2.0  # an agent that has just been given a prompt may look idle for so long
_BLANK_S = 3.0  # a program that has drawn nothing for so long may never, as with cat
_AGAINST_FILES_S = 5.0  # some agents record no end for a turn that was interrupted


class Status:
    def __init__(self, *, may_stay_blank: bool = False) -> None:
        self._may_stay_blank = may_stay_blank
        self._text: str | None = None
        self._calm = 0  # samples in a row
        self._calm_since = 0.0
        self._prompted_at = -_TO_BEGIN_S
        self.has_begun = False
        self.is_working = False  # beyond doubt
        self.is_at_rest = False  # likewise; neither holds while it is not yet clear
        self.is_ready = False  # for a prompt

    @property
    def is_calming(self) -> bool:
        return self._calm > 0 and not self.is_working

    def prompted(self, now: float, *, has_begun: bool = False) -> None:
        self._prompted_at, self.has_begun, self._calm = now, has_begun, 0
        self.is_at_rest = self.is_ready = False

    def take(self, sight: Sight, twin: Sighting | None, has_ended: bool, now: float) -> None:
        """`has_ended`: the transcript has recorded the end of the turn."""
        is_still, self._text = sight.text == self._text, sight.text
        is_calm = not sight.menu and (sight.doing == "idle" or (sight.doing is None and is_still))
        self._calm = self._calm + 1 if is_calm else 0
        if self._calm <= 1:
            self._calm_since = now
        on_screen = sight.doing == "working"
        if twin and twin.state.in_turn:
            is_denied = sight.doing == "idle" and now - self._calm_since >= _AGAINST_FILES_S
            self.is_working = twin.is_said or not is_denied
        else:
            self.is_working = on_screen and not (twin and twin.is_said)
        self.has_begun |= self.is_working or has_ended
        has_had_time = self.has_begun or now - self._prompted_at >= _TO_BEGIN_S
        is_sure = self._calm >= SAMPLES or (has_ended and not on_screen)
        self.is_at_rest = is_sure and has_had_time and not (self.is_working or sight.menu)
        is_up = bool(sight.text.strip()) or (self._may_stay_blank and now - self._calm_since >= _BLANK_S)
        self.is_ready = not sight.menu and (sight.doing == "idle" or (self._calm >= SAMPLES and is_up))
