"""How many seconds a refusal asks to wait, wherever its provider puts that."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from zsx.core.limit_text import duration_ms, reset_time

# What is only inferred may be a few milliseconds, which would use the retries up at once.
_LEAST_INFERRED_S = 1.0


def asked_delay(headers: Mapping[str, str], error: dict[str, Any]) -> float | None:
    """What any failure may carry."""
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    after = headers.get("retry-after", "")
    if (seconds := _number(after)) is not None:
        return seconds
    with suppress(ValueError, OverflowError):
        return max(0.0, _until(parsedate_to_datetime(after)))
    details = error.get("details")
    for detail in details if isinstance(details, list) else ():
        if isinstance(detail, dict) and "retryDelay" in detail:
            return _number(str(detail["retryDelay"]).removesuffix("s"))
    return None


def stated_delay(error: dict[str, Any], words: str) -> float | None:
    """Until the reset that the error itself names."""
    now = time.time()
    at = reset_time(words, round(now * 1000))
    stated = _reset(error.get("resets_at")), _number(error.get("resets_in_seconds")), at and at / 1000 - now
    return next((max(delay, _LEAST_INFERRED_S) for delay in stated if delay and delay > 0), None)


def limit_delay(headers: Mapping[str, str], error: dict[str, Any], words: str) -> float | None:
    """For a 429. The allowances come last: their reset is when they are full again, not when there is room."""
    if (delay := asked_delay(headers, error)) is not None:
        return delay
    spent = max(_spent_allowances(headers, error), default=0)
    return stated_delay(error, words) or (max(spent, _LEAST_INFERRED_S) if spent > 0 else None)


def _spent_allowances(headers: Mapping[str, str], error: dict[str, Any]) -> Iterator[float]:
    metadata = error.get("metadata")
    echoed = metadata.get("headers") if isinstance(metadata, dict) else None  # OpenRouter's
    both = {**(echoed if isinstance(echoed, dict) else {}), **headers}
    named = {name.lower(): value for name, value in both.items()}
    for name, value in named.items():
        if not re.search("ratelimit.*-reset", name):
            continue
        remaining, status = (named.get(name.replace("-reset", word)) for word in ("-remaining", "-status"))
        is_spent = status == "rejected" if status else remaining is None or _number(remaining) == 0
        if is_spent and (delay := _reset(value)):
            yield delay


def _reset(value: object) -> float | None:
    """From seconds to go, seconds or milliseconds since the epoch, a duration such as 6m0s, or RFC 3339."""
    if (number := _number(value)) is not None:
        return number if number < 1e9 else (number if number < 1e12 else number / 1000) - time.time()
    if (milliseconds := duration_ms(str(value))) is not None:
        return milliseconds / 1000
    with suppress(ValueError, OverflowError):
        return _until(datetime.fromisoformat(str(value)))
    return None


def _until(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()


def _number(value: object) -> float | None:
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None
