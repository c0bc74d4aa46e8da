"""The windows of a plan's usage, which Codex logs with each response and with each refusal."""

import msgspec
from msgspec import Raw, Struct

from zsx.sources.scribe import moment


class _Window(Struct):
    used_percent: float = 0
    resets_at: float | str | None = None  # seconds since the epoch, or for a short while a date
    resets_in_seconds: float | None = None  # before either

    def end(self, now: int) -> int:
        if self.resets_at is None:
            return moment(now + (self.resets_in_seconds or 0) * 1000)
        return moment(self.resets_at if isinstance(self.resets_at, str) else self.resets_at * 1000)


class _Credits(Struct):
    has_credits: bool | None = None


class _Limits(Struct):
    primary: _Window | None = None
    secondary: _Window | None = None
    credits: _Credits | None = None


_limits = msgspec.json.Decoder(_Limits | None).decode


def spent_until(rate_limits: Raw, now: int) -> int:
    """When every full window will have reset. 0 if none is full, or if credits pay for what goes over."""
    try:
        limits = _limits(rate_limits) or _Limits()
    except msgspec.ValidationError:
        return 0
    if limits.credits and limits.credits.has_credits:
        return 0
    windows = filter(None, (limits.primary, limits.secondary))
    return max((window.end(now) for window in windows if window.used_percent >= 100), default=0)
